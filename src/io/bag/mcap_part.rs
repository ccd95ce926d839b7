//! A part of a recording in MCAP, rosbag2's default storage since Iron.

use std::collections::HashMap;
use std::io::Read;

use anyhow::{Context, Result};
use mcap::records::Record;
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};

use super::records::{MAX_MESSAGE_BYTES, Message};

pub struct McapPart {
    content: Box<dyn Read>,
    reader: LinearReader,
    /// By schema id.
    type_names: HashMap<u16, String>,
    /// Each channel's topic and type.
    channels: HashMap<u16, [String; 2]>,
}

impl McapPart {
    pub fn new(content: Box<dyn Read>) -> Self {
        let options = LinearReaderOptions::default().with_record_length_limit(MAX_MESSAGE_BYTES);
        let reader = LinearReader::new_with_options(options);
        Self { content, reader, type_names: HashMap::new(), channels: HashMap::new() }
    }

    pub fn find_map<T>(&mut self, mut take: impl FnMut(Message) -> Option<T>) -> Result<Option<T>> {
        const BROKEN: &str = "it is cut short or damaged";
        while let Some(event) = self.reader.next_event().transpose().context(BROKEN)? {
            let record = match event {
                LinearReadEvent::Record { opcode, data } => mcap::parse_record(opcode, data)?,
                LinearReadEvent::ReadRequest(wanted) => {
                    let count = self.content.read(self.reader.insert(wanted)).context(BROKEN)?;
                    self.reader.notify_read(count);
                    continue;
                }
            };
            match record {
                Record::Schema { header, .. } => {
                    self.type_names.insert(header.id, header.name);
                }
                Record::Channel(channel) => {
                    let type_name = self.type_names.get(&channel.schema_id).cloned();
                    self.channels
                        .insert(channel.id, [channel.topic, type_name.unwrap_or_default()]);
                }
                Record::Message { header, data } => {
                    let [topic, type_name] =
                        self.channels.get(&header.channel_id).context("a message has no topic")?;
                    let time = header.log_time as f64 * 1e-9;
                    if let Some(taken) = take(Message { topic, type_name, time, data: &data }) {
                        return Ok(Some(taken));
                    }
                }
                _ => {}
            }
        }
        Ok(None)
    }
}
