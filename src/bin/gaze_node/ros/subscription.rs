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

type Messages<T> = LocalBoxStream<'static, NativeMsg<T>>;

#[derive(Clone, Copy, PartialEq)]
struct Qos {
    reliable: bool,
    latched: bool,
}

pub struct Subscription<T: WrappedTypesupport> {
    pub topic: String,
    messages: Messages<T>,
    /// As the middleware delivered it, so that no image is copied and no skipped one converted.
    newest: Option<NativeMsg<T>>,
    qos: Qos,
    /// Whether it must be reliable, if the user has said.
    forced_reliable: Option<bool>,
    replay: Replay<T>,
}

/// How often a latched message is heard.
enum Replay<T: WrappedTypesupport> {
    /// Each time that only latching publishers are left.
    Repeated,
    /// Once. That takes a second reader, which is made for the first latching publisher and then
    /// kept: any new reader would be sent the old messages again.
    Once(Option<Messages<T>>),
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
        Self::with(node, topic, forced_reliable, Replay::Repeated)
    }

    /// For a topic on which each message replaces the last, so that none may be heard again later.
    pub fn without_repeats(node: &mut Node, topic: &str) -> Result<Self> {
        Self::with(node, topic, None, Replay::Once(None))
    }

    fn with(
        node: &mut Node,
        topic: &str,
        forced_reliable: Option<bool>,
        replay: Replay<T>,
    ) -> Result<Self> {
        let usual = Qos { reliable: forced_reliable.unwrap_or(true), latched: false };
        let qos = replay.best_qos(&offers(node, topic)?, forced_reliable).unwrap_or(usual);
        let messages = subscribe(node, topic, qos)?;
        Ok(Self { topic: topic.to_owned(), messages, newest: None, qos, forced_reliable, replay })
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
        let latched = match &mut self.replay {
            Replay::Once(reader) => reader.as_mut(),
            Replay::Repeated => None,
        };
        let mut count = 0;
        // The main reader goes last and wins, since only it hears every publisher.
        for reader in latched.into_iter().chain([&mut self.messages]) {
            while let Some(message) = reader.next().now_or_never().flatten() {
                self.newest = Some(message);
                count += 1;
            }
        }
        count
    }

    fn follow_publishers(&mut self, node: &mut Node) -> Result<()> {
        let offers = offers(node, &self.topic)?;
        let best = self.replay.best_qos(&offers, self.forced_reliable);
        if let Some(qos) = best.filter(|qos| *qos != self.qos) {
            (self.messages, self.qos) = (subscribe(node, &self.topic, qos)?, qos);
        }
        if let Replay::Once(reader @ None) = &mut self.replay
            && let Some(qos) = offers.iter().find(|qos| qos.latched && qos.reliable)
        {
            *reader = Some(subscribe(node, &self.topic, *qos)?);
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
) -> Result<Messages<T>> {
    let profile = QosProfile::default().keep_last(QUEUE_DEPTH);
    let profile = if qos.reliable { profile.reliable() } else { profile.best_effort() };
    let profile = if qos.latched { profile.transient_local() } else { profile.volatile() };
    Ok(node
        .subscribe_native(topic, profile)
        .with_context(|| format!("cannot subscribe to {topic}"))?
        .boxed_local())
}

/// The QoS of each publisher.
fn offers(node: &Node, topic: &str) -> Result<Vec<Qos>> {
    let publishers = node.get_publishers_info_by_topic(topic, false);
    let publishers = publishers.with_context(|| format!("cannot subscribe to {topic}"))?;
    let offer = |profile: &QosProfile| Qos {
        reliable: profile.reliability == ReliabilityPolicy::Reliable,
        latched: profile.durability == DurabilityPolicy::TransientLocal,
    };
    Ok(publishers.iter().map(|publisher| offer(&publisher.qos_profile)).collect())
}

impl<T: WrappedTypesupport> Replay<T> {
    /// The main reader's: the best that every publisher offers. `None` without a publisher.
    fn best_qos(&self, offers: &[Qos], forced_reliable: Option<bool>) -> Option<Qos> {
        (!offers.is_empty()).then(|| Qos {
            reliable: forced_reliable.unwrap_or_else(|| offers.iter().all(|qos| qos.reliable)),
            latched: matches!(self, Self::Repeated) && offers.iter().all(|qos| qos.latched),
        })
    }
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
