//! Writes MPEG-4 video at the size of its first frame.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ffmpeg_next::format::Pixel;
use ffmpeg_next::{Dictionary, Packet, Rational, codec, encoder, format, frame, picture};
use opencv::prelude::*;

use super::ffmpeg::{Filters, open_with, received};
use crate::camera::Frame;

/// Holds 24, 25, 30 and 29.97 frames a second exactly, and is below MPEG-4's limit of 65,536.
const FINE_TIME_BASE: Rational = Rational(1, 60_000);
/// A longer gap between two frames, in seconds, is a jump of the clock and is closed.
const LONGEST_GAP: f64 = 60.0;
/// From 1, the finest, to 31.
const QUANTISER: i32 = 3;

/// The file is created with the first frame. Only [`Self::finish`] tells whether it is whole.
pub struct VideoWriter {
    path: PathBuf,
    rate: f64,
    file: Option<OpenFile>,
    /// The last frame's time as it was given, and its time in the file.
    last: Option<(f64, f64)>,
}

impl VideoWriter {
    pub fn new(path: &Path, rate: f64) -> Result<Self> {
        Ok(Self { path: std::path::absolute(path)?, rate, file: None, last: None })
    }

    /// Adds a frame at the constant rate.
    pub fn write(&mut self, frame: &Frame) -> Result<()> {
        self.write_at(self.last.map_or(0.0, |(time, _)| time + 1.0 / self.rate), frame)
    }

    /// Adds a frame with its own time in seconds, so that the video lasts as long as its source.
    pub fn write_at(&mut self, time: f64, frame: &Frame) -> Result<()> {
        let in_file = self.last.map_or(0.0, |(last, in_file)| {
            let gap = time - last;
            in_file + if gap > 0.0 && gap <= LONGEST_GAP { gap } else { 1.0 / self.rate }
        });
        self.last = Some((time, in_file));
        let mut write = || {
            let file = match &mut self.file {
                Some(file) => file,
                None => self.file.insert(OpenFile::create(&self.path, self.rate, frame.size())?),
            };
            file.write(in_file, frame)
        };
        write().with_context(|| self.failure())
    }

    /// Writes the end of the file.
    pub fn finish(mut self) -> Result<()> {
        self.file.take().map_or(Ok(()), OpenFile::finish).with_context(|| self.failure())
    }

    fn failure(&self) -> String {
        format!("cannot write the video {}", self.path.display())
    }
}

/// After an error elsewhere, the frames so far still make a video that plays.
impl Drop for VideoWriter {
    fn drop(&mut self) {
        self.file.take().map(OpenFile::finish);
    }
}

struct OpenFile {
    output: format::context::Output,
    encoder: encoder::video::Encoder,
    filters: Option<Filters>,
    time_base: Rational,
    /// In ticks of the time base.
    frame_length: i64,
    next_free_tick: i64,
}

impl OpenFile {
    fn create(path: &Path, rate: f64, [width, height]: [u32; 2]) -> Result<Self> {
        const REMEDY: &str = "its folder must exist, and it must end in .mp4, .mkv, .mov or .avi";
        let mut output = open_with(path, |path| format::output(path).context(REMEDY))?;
        let frame_rate = Rational((rate * 1000.0).round() as i32, 1000).reduce();
        // AVI has an entry for every tick, with or without a frame.
        let time_base = match output.format().name() {
            "avi" => frame_rate.invert().reduce_with_limit(60_000).unwrap_or_else(|near| near),
            _ => FINE_TIME_BASE,
        };
        let mpeg4 = encoder::find(codec::Id::MPEG4).context("FFmpeg has no MPEG-4 encoder")?;
        let mut encoder = codec::Context::new_with_codec(mpeg4).encoder().video()?;
        encoder.set_width(width);
        encoder.set_height(height);
        encoder.set_format(Pixel::YUV420P);
        encoder.set_time_base(time_base);
        encoder.set_frame_rate(Some(frame_rate));
        encoder.set_qmin(QUANTISER);
        encoder.set_qmax(QUANTISER);
        if output.format().flags().contains(format::Flags::GLOBAL_HEADER) {
            encoder.set_flags(codec::Flags::GLOBAL_HEADER);
        }
        let encoder = (encoder.open_as(mpeg4))
            .with_context(|| format!("MPEG-4 cannot hold {width} x {height} pixels"))?;
        let mut stream = output.add_stream(mpeg4)?;
        stream.set_parameters(&encoder);
        stream.set_time_base(time_base);
        stream.set_avg_frame_rate(frame_rate);
        // So that a full disk shows at once.
        let options = Dictionary::from_iter([("flush_packets", "1")]);
        match output.write_header_with(options).map(drop) {
            Err(ffmpeg_next::Error::Other { errno: ffmpeg_next::error::EINVAL }) => {
                anyhow::bail!(REMEDY)
            }
            other => other?,
        }
        let frame_length = (1.0 / rate / f64::from(time_base)).round() as i64;
        Ok(Self { output, encoder, filters: None, time_base, frame_length, next_free_tick: 0 })
    }

    fn write(&mut self, time: f64, frame: &Frame) -> Result<()> {
        let [width, height] = frame.size();
        let (mut bgr, pixels) = (frame::Video::new(Pixel::BGR24, width, height), frame.to_bgr()?);
        let (stride, rows) = (bgr.stride(0), pixels.data_bytes()?.chunks(3 * width as usize));
        for (padded, row) in bgr.data_mut(0).chunks_mut(stride).zip(rows) {
            padded[..row.len()].copy_from_slice(row);
        }
        let (width, height) = (self.encoder.width(), self.encoder.height());
        let chain = format!("scale={width}:{height}:flags=bicubic,format=yuv420p");
        let filters = match &mut self.filters {
            Some(filters) if filters.fits(&bgr, &chain) => filters,
            _ => self.filters.insert(Filters::new(&bgr, &chain)?),
        };
        for (_, mut yuv) in filters.apply(Some(bgr))? {
            let tick = ((time / f64::from(self.time_base)).round() as i64).max(self.next_free_tick);
            self.next_free_tick = tick + 1;
            yuv.set_pts(Some(tick));
            yuv.set_kind(picture::Type::None);
            self.encoder.send_frame(&yuv)?;
        }
        self.write_packets()
    }

    fn finish(mut self) -> Result<()> {
        self.encoder.send_eof()?;
        self.write_packets()?;
        Ok(self.output.write_trailer()?)
    }

    fn write_packets(&mut self) -> Result<()> {
        let in_file = self.output.stream(0).context("it has no stream")?.time_base();
        let mut packet = Packet::empty();
        while received(self.encoder.receive_packet(&mut packet))? {
            packet.set_duration(self.frame_length);
            packet.rescale_ts(self.time_base, in_file);
            packet.write(&mut self.output)?;
        }
        Ok(())
    }
}
