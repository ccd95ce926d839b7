//! Uses the machine's other cores: for inputs that do not depend on each other, and to decode ahead.

use std::rc::Rc;
use std::sync::mpsc::sync_channel;
use std::thread::Scope;

/// Each worker loads its own models, which pays from about this many pictures.
const PICTURES_A_WORKER: usize = 100;
/// Bounds the memory of the models, and of the pictures on their way.
const MAX_WORKERS: usize = 8;
/// Enough to even out key frames and searches. A 4K frame takes 25 MB.
const FRAMES_AHEAD: usize = 6;

pub fn count_for_pictures(pictures: usize) -> usize {
    count_for(pictures / PICTURES_A_WORKER)
}

pub fn count_for(jobs: usize) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    jobs.clamp(1, cores.min(MAX_WORKERS))
}

/// Takes a part of an item's result, and returns whether more are wanted.
pub type Deliver<'a, Part> = &'a dyn Fn(Part) -> bool;

/// The parts of each item's result, in the items' order. Each item's must be read to their end.
/// A worker runs ahead of the reader by at most `room` parts, and stops when the reader is dropped.
pub fn spread<'scope, Item: Sync, Worker: Send + 'scope, Part: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    items: &'scope [Item],
    workers: Vec<Worker>,
    room: usize,
    work: impl Fn(&mut Worker, &Item, Deliver<Part>) + Copy + Send + 'scope,
) -> impl Iterator<Item = impl Iterator<Item = Part>> {
    let count = workers.len();
    let start = |(first, mut worker)| {
        // `None` ends an item.
        let (sender, parts) = sync_channel(room + 1);
        let mut share = items.iter().skip(first).step_by(count);
        scope.spawn(move || {
            share.all(|item| {
                work(&mut worker, item, &|part| sender.send(Some(Box::new(part))).is_ok());
                sender.send(None).is_ok()
            })
        });
        Rc::new(parts)
    };
    let channels: Vec<_> = workers.into_iter().enumerate().map(start).collect();
    (0..items.len()).map(move |index| {
        let parts = Rc::clone(&channels[index % count]);
        std::iter::from_fn(move || parts.recv().ok()?.map(|part| *part)).fuse()
    })
}

/// The same items, made on another thread while the earlier ones are being used.
pub fn ahead<Item: Send + 'static>(
    mut items: impl Iterator<Item = Item> + Send + 'static,
) -> impl Iterator<Item = Item> {
    let (sender, received) = sync_channel(FRAMES_AHEAD);
    let mut thread = Some(std::thread::spawn(move || items.all(|item| sender.send(item).is_ok())));
    std::iter::from_fn(move || {
        received.recv().ok().or_else(|| {
            // A reader that has panicked must not pass for one that has reached the end.
            thread.take()?.join().err().map(|panic| std::panic::resume_unwind(panic))
        })
    })
}
