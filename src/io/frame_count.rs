//! How many frames an input holds, found without decoding them. `None` if it does not say.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;

use mcap::sans_io::{SummaryReadEvent, SummaryReader, SummaryReaderOptions};
use serde_yaml::Value;

pub fn of_lines(path: &Path) -> Option<u64> {
    let (mut file, mut count) = (BufReader::new(File::open(path).ok()?), 0);
    while file.skip_until(b'\n').ok()? > 0 {
        count += 1;
    }
    Some(count)
}

/// Of a rosbag2 recording's folder, or of an MCAP file. Without `topic` the recording has one camera,
/// whose topics of images are about equally long.
pub fn of_bag(path: &Path, topic: Option<&str>) -> Option<u64> {
    let topics = if path.is_dir() { in_metadata(path) } else { in_summary(path) }?;
    let is_wanted = |one: &Topic| match topic {
        Some(name) => one.name.trim_start_matches('/') == name.trim_start_matches('/'),
        None => one.type_name.ends_with("Image"),
    };
    topics.into_iter().filter(is_wanted).map(|topic| topic.messages).max()
}

struct Topic {
    name: String,
    type_name: String,
    messages: u64,
}

fn in_metadata(folder: &Path) -> Option<Vec<Topic>> {
    let file = File::open(folder.join("metadata.yaml")).ok()?;
    let metadata: Value = serde_yaml::from_reader(file).ok()?;
    let topic = |entry: &Value| {
        let text = |key| entry["topic_metadata"][key].as_str().map(str::to_owned);
        Some(Topic {
            name: text("name")?,
            type_name: text("type")?,
            messages: entry["message_count"].as_u64()?,
        })
    };
    let topics = &metadata["rosbag2_bagfile_information"]["topics_with_message_count"];
    topics.as_sequence()?.iter().map(topic).collect()
}

fn in_summary(path: &Path) -> Option<Vec<Topic>> {
    let mut file = File::open(path).ok()?;
    let options = SummaryReaderOptions::default();
    let mut reader =
        SummaryReader::new_with_options(options.with_file_size(file.metadata().ok()?.len()));
    while let Some(event) = reader.next_event() {
        match event.ok()? {
            SummaryReadEvent::ReadRequest(bytes) => {
                let read = file.read(reader.insert(bytes)).ok()?;
                reader.notify_read(read);
            }
            SummaryReadEvent::SeekRequest(to) => reader.notify_seeked(file.seek(to).ok()?),
        }
    }
    let summary = reader.finish()?;
    let topic = |(id, messages)| {
        let channel = summary.channels.get(&id)?;
        Some(Topic {
            name: channel.topic.clone(),
            type_name: channel.schema.as_ref()?.name.clone(),
            messages,
        })
    };
    Some(summary.stats?.channel_message_counts.into_iter().filter_map(topic).collect())
}
