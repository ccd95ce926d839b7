//! A subscription that keeps only the newest message and follows its publishers' QoS.
//!
//! No fixed QoS will do: a best-effort reader loses most large images, a reliable one hears
//! nothing from a best-effort camera, and a volatile one misses what was latched.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::stream::LocalBoxStream;
use futures::{FutureExt, StreamExt};
use r2r::qos::{DurabilityPolicy, ReliabilityPolicy};
use r2r::{Node, QosProfile, WrappedTypesupport};

const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// With less room, Fast DDS drops an image that still lacks fragments when the next one begins.
const DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq)]
struct Terms {
    reliable: bool,
    latched: bool,
}

pub struct Subscription<T> {
    topic: String,
    messages: LocalBoxStream<'static, T>,
    terms: Terms,
    checked: Instant,
}

impl<T: WrappedTypesupport + 'static> Subscription<T> {
    /// `topic` is a full name.
    pub fn new(node: &mut Node, topic: String) -> Result<Self> {
        Self::on_terms(node, topic, Terms { reliable: true, latched: false })
    }

    fn on_terms(node: &mut Node, topic: String, terms: Terms) -> Result<Self> {
        let qos = QosProfile::default().keep_last(DEPTH);
        let qos = if terms.reliable { qos.reliable() } else { qos.best_effort() };
        let qos = if terms.latched { qos.transient_local() } else { qos.volatile() };
        let messages =
            node.subscribe(&topic, qos).with_context(|| format!("cannot subscribe to {topic}"))?;
        Ok(Self { topic, messages: messages.boxed_local(), terms, checked: Instant::now() })
    }

    pub fn newest(&mut self, node: &mut Node) -> Result<Option<T>> {
        // Few spins, because they also fill the short queues of the other subscriptions.
        let mut spins = 0..DEPTH;
        let arrived = std::iter::from_fn(|| {
            let message = self.messages.next().now_or_never().flatten()?;
            // A spin takes one message only, and a newer one may be waiting behind it.
            if spins.next().is_some() {
                node.spin_once(Duration::ZERO);
            }
            Some(message)
        });
        let newest = arrived.last();
        if self.checked.elapsed() >= CHECK_INTERVAL {
            self.checked = Instant::now();
            if let Some(terms) = self.offered(node)?.filter(|terms| *terms != self.terms) {
                *self = Self::on_terms(node, self.topic.clone(), terms)?;
            }
        }
        Ok(newest)
    }

    /// The best terms that every publisher meets; `None` without a publisher.
    fn offered(&self, node: &Node) -> Result<Option<Terms>> {
        let publishers = node.get_publishers_info_by_topic(&self.topic, false)?;
        let offers = || publishers.iter().map(|publisher| &publisher.qos_profile);
        Ok((!publishers.is_empty()).then(|| Terms {
            reliable: offers().all(|qos| qos.reliability == ReliabilityPolicy::Reliable),
            latched: offers().all(|qos| qos.durability == DurabilityPolicy::TransientLocal),
        }))
    }

    pub fn has_publisher(&self, node: &Node) -> Result<bool> {
        Ok(self.offered(node)?.is_some())
    }

    pub fn topic(&self) -> &str {
        &self.topic
    }

    pub fn is_reliable(&self) -> bool {
        self.terms.reliable
    }
}
