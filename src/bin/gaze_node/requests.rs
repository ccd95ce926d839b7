//! A service's requests, taken without waiting.

use anyhow::{Context, Result};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use r2r::{Node, QosProfile, ServiceRequest, WrappedServiceTypeSupport as Service};

use crate::log;

pub struct Requests<S: Service>(BoxStream<'static, ServiceRequest<S>>);

impl<S: Service + 'static> Requests<S> {
    pub fn new(node: &mut Node, name: &str) -> Result<Self> {
        let requests = node.create_service::<S>(name, QosProfile::services_default());
        Ok(Self(requests.with_context(|| format!("cannot serve {name}"))?.boxed()))
    }

    pub fn take(&mut self) -> Option<ServiceRequest<S>> {
        self.0.next().now_or_never().flatten()
    }

    /// Answers all that have arrived.
    pub fn answer(&mut self, mut answer: impl FnMut(&S::Request) -> S::Response) {
        while let Some(request) = self.take() {
            let response = answer(&request.message);
            Self::respond(request, response);
        }
    }

    /// A client that has gone must not stop the node.
    pub fn respond(request: ServiceRequest<S>, response: S::Response) {
        if let Err(error) = request.respond(response) {
            r2r::log_warn!(log::name(), "an answer did not reach its client: {error}");
        }
    }
}
