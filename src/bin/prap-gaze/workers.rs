//! Uses the machine's other cores: for pictures that stand alone, and to decode ahead.

use std::sync::mpsc::sync_channel;
use std::thread::Scope;

/// Each worker loads its own models, which pays from about this many pictures.
const PICTURES_A_WORKER: usize = 100;
/// Bounds the memory of the models, and of the pictures on their way.
const MAX_WORKERS: usize = 8;
/// Enough to even out key frames and searches. A 4K frame takes 25 MB.
const FRAMES_AHEAD: usize = 6;

pub fn count_for(pictures: usize) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    (pictures / PICTURES_A_WORKER).clamp(1, cores.min(MAX_WORKERS))
}

/// The results in the items' order. The workers stop when the iterator is dropped.
pub fn spread<'scope, Item: Sync, Worker: Send + 'scope, Done: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    items: &'scope [Item],
    workers: Vec<Worker>,
    work: impl Fn(&mut Worker, &Item) -> Done + Copy + Send + 'scope,
) -> impl Iterator<Item = Done> {
    let count = workers.len();
    let start = |(first, mut worker)| {
        let (sender, results) = sync_channel(1);
        let mut share = items.iter().skip(first).step_by(count);
        scope.spawn(move || share.all(|item| sender.send(work(&mut worker, item)).is_ok()));
        results
    };
    let results: Vec<_> = workers.into_iter().enumerate().map(start).collect();
    (0..items.len()).map_while(move |index| results[index % count].recv().ok())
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
