//! A subscription that keeps only the newest message and follows its publishers' QoS.
//!
//! No fixed QoS will do: a best-effort reader loses most large images, a reliable one hears
//! nothing from a best-effort camera, and a volatile one misses what was latched.

use anyhow::{Context, Result};
use futures::stream::LocalBoxStream;
use futures::{FutureExt, StreamExt};
use r2r::qos::{DurabilityPolicy, ReliabilityPolicy};
use r2r::{NativeMsg, Node, QosProfile, WrappedTypesupport};

/// With less room, Fast DDS drops an image that still lacks fragments when the next one begins.
pub const QUEUE_DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq)]
struct Qos {
    reliable: bool,
    latched: bool,
}

pub struct Subscription<T: WrappedTypesupport> {
    pub topic: String,
    messages: LocalBoxStream<'static, NativeMsg<T>>,
    /// As the middleware delivered it, so that no image is copied and no skipped one converted.
    newest: Option<NativeMsg<T>>,
    qos: Qos,
    /// Whether it must be reliable, if the user has said.
    forced_reliable: Option<bool>,
}

/// What subscriptions of every type do.
pub trait AnySubscription {
    /// Takes in what has arrived, and returns how many messages that were.
    fn receive(&mut self) -> u32;
    /// Subscribes anew if the publishers have come to offer another QoS.
    fn follow_publishers(&mut self, node: &mut Node) -> Result<()>;
    fn is_reliable(&self) -> bool;
}

impl<T: WrappedTypesupport + 'static> Subscription<T> {
    /// `topic` is a full name, and `reliability` a value of `qos.input_reliability`.
    pub fn new(node: &mut Node, topic: &str, reliability: &str) -> Result<Self> {
        let forced_reliable = (reliability != "auto").then_some(reliability == "reliable");
        let usual = Qos { reliable: forced_reliable.unwrap_or(true), latched: false };
        let qos = offered(node, topic, forced_reliable)
            .with_context(|| format!("cannot subscribe to {topic}"))?
            .unwrap_or(usual);
        Ok(Self {
            topic: topic.to_owned(),
            messages: subscribe(node, topic, qos)?,
            newest: None,
            qos,
            forced_reliable,
        })
    }

    pub fn take_native(&mut self) -> Option<NativeMsg<T>> {
        self.newest.take()
    }

    pub fn take(&mut self) -> Option<T> {
        self.newest.take().map(|message| T::from_native(&message))
    }
}

impl<T: WrappedTypesupport + 'static> AnySubscription for Subscription<T> {
    fn receive(&mut self) -> u32 {
        let mut count = 0;
        while let Some(message) = self.messages.next().now_or_never().flatten() {
            self.newest = Some(message);
            count += 1;
        }
        count
    }

    fn follow_publishers(&mut self, node: &mut Node) -> Result<()> {
        if let Some(qos) =
            offered(node, &self.topic, self.forced_reliable)?.filter(|qos| *qos != self.qos)
        {
            (self.messages, self.qos) = (subscribe(node, &self.topic, qos)?, qos);
        }
        Ok(())
    }

    fn is_reliable(&self) -> bool {
        self.qos.reliable
    }
}

fn subscribe<T: WrappedTypesupport + 'static>(
    node: &mut Node,
    topic: &str,
    qos: Qos,
) -> Result<LocalBoxStream<'static, NativeMsg<T>>> {
    let profile = QosProfile::default().keep_last(QUEUE_DEPTH);
    let profile = if qos.reliable { profile.reliable() } else { profile.best_effort() };
    let profile = if qos.latched { profile.transient_local() } else { profile.volatile() };
    Ok(node
        .subscribe_native(topic, profile)
        .with_context(|| format!("cannot subscribe to {topic}"))?
        .boxed_local())
}

/// The best QoS that every publisher offers; `None` without a publisher.
fn offered(node: &Node, topic: &str, forced_reliable: Option<bool>) -> Result<Option<Qos>> {
    let publishers = node.get_publishers_info_by_topic(topic, false)?;
    let offers = || publishers.iter().map(|publisher| &publisher.qos_profile);
    Ok((!publishers.is_empty()).then(|| Qos {
        reliable: forced_reliable
            .unwrap_or_else(|| offers().all(|qos| qos.reliability == ReliabilityPolicy::Reliable)),
        latched: offers().all(|qos| qos.durability == DurabilityPolicy::TransientLocal),
    }))
}

/// The likeliest reason why a subscription for this type hears nothing.
pub fn why_silent(node: &Node, topic: &str, type_name: &str, reliable: bool) -> Result<String> {
    Ok(match node.get_publishers_info_by_topic(topic, false)?.first() {
        None => "nobody publishes it; check the image argument and image_transport".into(),
        Some(publisher) if publisher.topic_type != type_name => {
            format!("it carries {}, not {type_name}; check image_transport", publisher.topic_type)
        }
        Some(publisher)
            if reliable && publisher.qos_profile.reliability != ReliabilityPolicy::Reliable =>
        {
            "its publisher is best effort; check qos.input_reliability".into()
        }
        Some(publisher) => {
            format!("{} advertises it, but nothing gets through", publisher.node_name)
        }
    })
}
