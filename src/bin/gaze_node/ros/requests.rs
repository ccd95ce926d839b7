//! A service's requests, taken without waiting.

use std::sync::Arc;
use std::task::{self, Poll, Wake, Waker};
use std::thread::{self, Thread};

use anyhow::{Context, Result};
use futures::StreamExt;
use futures::stream::BoxStream;
use r2r::{Node, QosProfile, ServiceRequest, WrappedServiceTypeSupport as Service};

use super::log;

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

thread_local!(static WAKER: Waker = Arc::new(Unpark(thread::current())).into());

pub struct Requests<S: Service>(BoxStream<'static, ServiceRequest<S>>);

impl<S: Service + 'static> Requests<S> {
    pub fn new(node: &mut Node, name: &str) -> Result<Self> {
        let requests = node.create_service::<S>(name, QosProfile::services_default());
        Ok(Self(requests.with_context(|| format!("cannot serve {name}"))?.boxed()))
    }

    /// If there is none, the next to arrive unparks this thread.
    pub fn take(&mut self) -> Option<ServiceRequest<S>> {
        let polled =
            WAKER.with(|waker| self.0.poll_next_unpin(&mut task::Context::from_waker(waker)));
        if let Poll::Ready(request) = polled { request } else { None }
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
            log::problem(format!("an answer did not reach its client: {error}"));
        }
    }
}
