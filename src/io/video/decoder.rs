//! A video file's intact frames as they are stored, each with its time.

use std::path::Path;

use anyhow::{Context, Result, bail};
use ffmpeg_next::codec::packet::side_data::Type::DisplayMatrix;
use ffmpeg_next::{Error, Packet, Rational, codec, decoder, ffi, format, frame, media};

use super::ffmpeg::{open_with, received};
use super::{USUAL_RATE, plausible_rate};
use crate::camera::encoding::check_size;

/// Seconds by which a whole file may end before its stated length, beside two frames.
const LENGTH_TOLERANCE: f64 = 0.25;

pub struct Decoder {
    input: format::context::Input,
    codec: decoder::Video,
    stream: usize,
    /// Seconds a tick of the frames' stamps. `None` for a bare stream such as `.h264`, which has none.
    tick: Option<f64>,
    stated_rate: Option<f64>,
    /// The stamp that counts as time zero.
    origin: Option<i64>,
    last_time: Option<f64>,
    /// How many of the stream's packets have been read, and how many have been decoded or skipped.
    packets: u64,
    frames: u64,
    /// The latest end of any stream's packets, in the container's seconds.
    reached: f64,
    state: State,
    /// The time of the last intact frame before the first damage.
    first_damage: Option<f64>,
    /// How a player turns and mirrors the frames: the display matrix's a, b, c and d.
    pub display: [i32; 4],
    /// A pixel's width over its height, where the container states it.
    pub pixel_aspect: Rational,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// A recording of a stream may begin between two key frames, which is no damage.
    BeforeKeyFrame,
    Decoding,
    /// The frames up to the next key frame build on a damaged one.
    AfterDamage,
}

impl Decoder {
    pub fn open(path: &Path) -> Result<Self> {
        let input = open_with(path, |path| match format::input(path) {
            Err(error @ Error::Other { errno: ffmpeg_next::error::EACCES }) => Err(error.into()),
            // FFmpeg's "tty" plays text files.
            Ok(input) if input.format().name() != "tty" => Ok(input),
            _ => bail!("it is not a picture, a video or a camera, or its index is cut off"),
        })?;
        let stream = input.streams().best(media::Type::Video).context("it has no video stream")?;
        let mut codec = codec::Context::from_parameters(stream.parameters())?.decoder();
        // Fail at damage, and do not paint over it. Only on one thread, which is the default, does
        // the failure come with the packet that causes it.
        codec.check(decoder::Check::EXPLODE);
        // What the decoder reports from now on is the stream's own rate, and not a default.
        codec.set_frame_rate(None::<Rational>);
        let codec = codec.video().context("FFmpeg has no decoder for it")?;
        if codec.width() > 0 {
            check_size([codec.width(), codec.height()].map(u64::from))?;
        }
        // SAFETY: the pointer is valid while `input` lives, and is only read.
        let pixel_aspect = unsafe { (*stream.as_ptr()).sample_aspect_ratio };
        let has_stamps = !is_bare_stream(&input.format());
        let rates = [stream.avg_frame_rate(), stream.rate()].map(f64::from);
        Ok(Self {
            stream: stream.index(),
            tick: has_stamps.then(|| stream.time_base().into()),
            stated_rate: rates.into_iter().find_map(plausible_rate).filter(|_| has_stamps),
            display: display_matrix(&stream).unwrap_or([1, 0, 0, 1]),
            pixel_aspect: pixel_aspect.into(),
            origin: None,
            last_time: None,
            packets: 0,
            frames: 0,
            reached: 0.0,
            state: State::BeforeKeyFrame,
            first_damage: None,
            codec,
            input,
        })
    }

    /// Frames a second. A bare stream's rate is known from its first frame on.
    pub fn rate(&self) -> f64 {
        self.known_rate().unwrap_or(USUAL_RATE)
    }

    pub fn times_are_assumed(&self) -> bool {
        self.tick.is_none() && self.known_rate().is_none()
    }

    fn known_rate(&self) -> Option<f64> {
        self.stated_rate.or_else(|| plausible_rate(self.codec.frame_rate()?.into()))
    }

    /// `None` at the end, where [`Self::check_whole`] tells whether anything was lost.
    pub fn next_frame(&mut self) -> Option<(f64, frame::Video)> {
        let mut at_end = false;
        loop {
            let mut frame = frame::Video::empty();
            match received(self.codec.receive_frame(&mut frame)) {
                Ok(true) if is_intact(&frame) => return Some((self.time_of(&frame), frame)),
                Ok(false) if at_end => return None,
                Ok(false) => at_end = !self.send_packet(),
                Ok(true) | Err(_) => self.note_damage(),
            }
        }
    }

    pub fn check_whole(&self) -> Result<()> {
        let end = self.last_time.context("it has no frame that can be decoded")?;
        let tolerance = LENGTH_TOLERANCE + 2.0 / self.rate();
        let length = self.stated_length().filter(|length| self.reached + tolerance < *length);
        match (length, self.first_damage) {
            (Some(length), _) => bail!("it is cut short: it ends after {end:.1} of {length:.1} s"),
            (None, Some(time)) if time < end => {
                bail!("it is damaged after {time:.1} s; the damaged frames were skipped")
            }
            (None, Some(_)) => bail!("it is cut short or damaged after {end:.1} s"),
            (None, None) => Ok(()),
        }
    }

    /// Gives the decoder the next packet that it can use. False at the end of the file.
    fn send_packet(&mut self) -> bool {
        while let Some(packet) = self.read_packet() {
            if packet.is_key() {
                if self.state == State::AfterDamage {
                    self.frames = self.packets;
                }
                self.state = State::Decoding;
            }
            self.packets += 1;
            if self.state == State::AfterDamage {
                continue;
            }
            if !packet.is_corrupt() && self.codec.send_packet(&packet).is_ok() {
                return true;
            }
            self.note_damage();
        }
        // This fails only if the decoder knows of the end already.
        self.codec.send_eof().ok();
        false
    }

    fn read_packet(&mut self) -> Option<Packet> {
        loop {
            let mut packet = Packet::empty();
            match packet.read(&mut self.input) {
                Ok(()) => {}
                Err(Error::Other { errno: ffmpeg_next::error::EAGAIN }) => continue,
                Err(Error::Eof) => return None,
                Err(_) => {
                    self.first_damage = self.first_damage.or(self.last_time);
                    return None;
                }
            }
            if let Some(stamp) = packet.pts().or(packet.dts()) {
                let tick = f64::from(self.input.stream(packet.stream())?.time_base());
                self.reached = self.reached.max((stamp as f64 + packet.duration() as f64) * tick);
            }
            // An empty packet would tell the decoder that the stream has ended.
            if packet.stream() == self.stream && packet.size() > 0 {
                return Some(packet);
            }
        }
    }

    fn note_damage(&mut self) {
        if self.state == State::BeforeKeyFrame {
            return;
        }
        self.state = State::AfterDamage;
        self.first_damage.get_or_insert(self.last_time.unwrap_or_default());
        let start = self.input.stream(self.stream).map(|stream| stream.start_time());
        self.origin = self.origin.or(start.filter(|start| *start != ffi::AV_NOPTS_VALUE));
        self.codec.flush();
    }

    fn time_of(&mut self, frame: &frame::Video) -> f64 {
        let stated = match self.tick.zip(frame.timestamp()) {
            Some((tick, stamp)) => (stamp as f64 - *self.origin.get_or_insert(stamp) as f64) * tick,
            None => self.frames as f64 / self.rate(),
        };
        self.frames += 1;
        // Stamps start again where two recordings were joined.
        let restarted = self.last_time.filter(|last| stated <= *last);
        *self.last_time.insert(restarted.map_or(stated, |last| last + 1.0 / self.rate()))
    }

    /// An estimate from the length and the rate.
    pub fn frame_count(&self) -> Option<u64> {
        let seconds = self.input.duration() as f64 / f64::from(ffi::AV_TIME_BASE);
        (seconds > 0.0).then(|| (seconds * self.rate()).round() as u64)
    }

    /// In seconds, unless FFmpeg has only estimated it.
    fn stated_length(&self) -> Option<f64> {
        // SAFETY: the pointer is valid while `input` lives, and is only read.
        let method = unsafe { (*self.input.as_ptr()).duration_estimation_method };
        (method == ffi::AVDurationEstimationMethod::AVFMT_DURATION_FROM_STREAM)
            .then(|| self.input.duration() as f64 / f64::from(ffi::AV_TIME_BASE))
    }
}

/// Whether FFmpeg makes up its stamps. Before release 6, it does not flag all such formats.
fn is_bare_stream(format: &format::Input) -> bool {
    // SAFETY: formats are static, and this one is only read.
    let is_flagged = unsafe { (*format.as_ptr()).flags } & ffi::AVFMT_NOTIMESTAMPS != 0;
    let name = format.name();
    is_flagged || ["h264", "hevc", "mjpeg"].contains(&name) || name.ends_with("_pipe")
}

fn is_intact(frame: &frame::Video) -> bool {
    // SAFETY: the pointer is valid while `frame` lives, and is only read.
    !frame.is_corrupt() && unsafe { (*frame.as_ptr()).decode_error_flags } == 0
}

fn display_matrix(stream: &format::stream::Stream) -> Option<[i32; 4]> {
    let data = stream.side_data().find(|data| data.kind() == DisplayMatrix)?;
    let [a, b, _, c, d, ..] = bytemuck::try_pod_read_unaligned::<[i32; 9]>(data.data()).ok()?;
    Some([a, b, c, d])
}
