//! The messages in a recording's MCAP files, in the order in which they were written.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mcap::records::Record;
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};

/// Above the largest image that is taken, at 8 bytes a pixel.
const MAX_RECORD: usize = 520_000_000;

pub struct Message<'a> {
    pub topic: &'a str,
    pub type_name: &'a str,
    /// When it was recorded, in seconds.
    pub time: f64,
    pub data: &'a [u8],
}

pub struct Records {
    files: VecDeque<PathBuf>,
    open: Option<(BufReader<File>, LinearReader)>,
    type_names: HashMap<u16, String>,
    /// Each channel's topic and type.
    channels: HashMap<u16, [String; 2]>,
}

impl Records {
    /// From a file, or from a folder with the parts that `ros2 bag record` wrote.
    pub fn open(path: &Path) -> Result<Self> {
        let mut files = vec![path.to_owned()];
        if path.is_dir() {
            files = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
            files.retain(|file| file.extension().is_some_and(|extension| extension == "mcap"));
            ensure!(
                !files.is_empty(),
                "it has no .mcap file: ros2 bag convert makes one from other formats"
            );
            // Part 10 comes after part 9.
            files.sort_by_key(|file| (file.as_os_str().len(), file.clone()));
        }
        Ok(Self {
            files: files.into(),
            open: None,
            type_names: HashMap::new(),
            channels: HashMap::new(),
        })
    }

    /// The first thing that `take` makes of the messages to come, or `None` at the end. A file
    /// that is cut short, as by a power cut, gives all that it has before its error.
    pub fn find_map<T>(&mut self, mut take: impl FnMut(Message) -> Option<T>) -> Result<Option<T>> {
        loop {
            let Some((file, reader)) = &mut self.open else {
                let Some(path) = self.files.pop_front() else { return Ok(None) };
                let options = LinearReaderOptions::default().with_record_length_limit(MAX_RECORD);
                self.open = Some((
                    BufReader::new(File::open(path)?),
                    LinearReader::new_with_options(options),
                ));
                continue;
            };
            match reader.next_event().transpose().context("it is cut short, or no MCAP file")? {
                None => self.open = None,
                Some(LinearReadEvent::ReadRequest(wanted)) => {
                    let count = file.read(reader.insert(wanted))?;
                    reader.notify_read(count);
                }
                Some(LinearReadEvent::Record { opcode, data }) => {
                    match mcap::parse_record(opcode, data)? {
                        Record::Schema { header, .. } => {
                            drop(self.type_names.insert(header.id, header.name))
                        }
                        Record::Channel(channel) => {
                            let type_name = self
                                .type_names
                                .get(&channel.schema_id)
                                .cloned()
                                .unwrap_or_default();
                            self.channels.insert(channel.id, [channel.topic, type_name]);
                        }
                        Record::Message { header, data } => {
                            let [topic, type_name] = self
                                .channels
                                .get(&header.channel_id)
                                .context("a message has no topic")?;
                            if let Some(taken) = take(Message {
                                topic,
                                type_name,
                                time: header.log_time as f64 * 1e-9,
                                data: &data,
                            }) {
                                return Ok(Some(taken));
                            }
                        }
                        _ => {}
                    }
                }
            }
        }
    }
}
