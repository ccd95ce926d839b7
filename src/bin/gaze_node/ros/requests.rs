//! Services whose requests wait in a queue until some thread answers them.

use std::sync::mpsc::{Receiver, sync_channel};

use anyhow::{Context, Result};
use futures::{FutureExt, StreamExt};
use r2r::{Node, QosProfile, ServiceRequest, WrappedServiceTypeSupport as Service};

use super::log;

/// As in ROS's own parameter services. The default of 10 loses most of a burst.
const QUEUE_DEPTH: usize = 1000;

/// All of a node's services. r2r holds ten requests for each and drops the rest, so call
/// [`Self::receive`] after every spin.
#[derive(Default)]
pub struct Services(Vec<Box<dyn FnMut() -> usize>>);

impl Services {
    pub fn advertise<S: Service + 'static>(
        &mut self,
        node: &mut Node,
        name: &str,
    ) -> Result<Requests<S>> {
        let qos = QosProfile::services_default().keep_last(QUEUE_DEPTH);
        let service = node.create_service::<S>(name, qos);
        let mut arrivals = service.with_context(|| format!("cannot serve {name}"))?;
        let (queue, requests) = sync_channel(QUEUE_DEPTH);
        let overflow = format!("over {QUEUE_DEPTH} requests wait for {name}, so more are dropped");
        self.0.push(Box::new(move || {
            let arrived = std::iter::from_fn(|| arrivals.next().now_or_never().flatten());
            let enqueue =
                |request| queue.try_send(request).map_err(|_| log::problem(overflow.clone())).ok();
            arrived.filter_map(enqueue).count()
        }));
        Ok(Requests(requests))
    }

    /// Moves new requests to their queues, and returns whether there were any.
    pub fn receive(&mut self) -> bool {
        self.0.iter_mut().map(|receive| receive()).sum::<usize>() > 0
    }
}

/// One service's queue.
pub struct Requests<S: Service>(Receiver<ServiceRequest<S>>);

impl<S: Service + 'static> Requests<S> {
    pub fn take(&mut self) -> Option<ServiceRequest<S>> {
        self.0.try_recv().ok()
    }

    /// Answers those that wait. The limit keeps a flood of requests from starving the images.
    pub fn answer(&mut self, mut answer: impl FnMut(&S::Request) -> S::Response) {
        for request in self.0.try_iter().take(QUEUE_DEPTH) {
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
