//! A video file's frames as a player shows them: deinterlaced, with square pixels, and upright.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use ffmpeg_next::frame;

use super::decoder::Decoder;
use super::ffmpeg::{Filters, TICKS_A_SECOND};
use crate::camera::Frame;
use crate::camera::encoding::{RawImage, check_size};

pub struct VideoFile {
    pub decoder: Decoder,
    /// For the latest frame. `None` before the first and after the last.
    filters: Option<Filters>,
    /// Once a frame has been interlaced, all go through the deinterlacer.
    interlaced: bool,
    first_size: Option<[u32; 2]>,
    ready: VecDeque<(f64, frame::Video)>,
}

struct BgrPixels(frame::Video);

impl AsRef<[u8]> for BgrPixels {
    fn as_ref(&self) -> &[u8] {
        self.0.data(0)
    }
}

impl VideoFile {
    pub fn open(path: &Path) -> Result<Self> {
        let (decoder, ready) = (Decoder::open(path)?, VecDeque::new());
        let mut file = Self { decoder, filters: None, interlaced: false, first_size: None, ready };
        if !file.decode_next()? {
            file.decoder.check_whole()?;
        }
        Ok(file)
    }

    pub fn stored_size(&self) -> Option<[u32; 2]> {
        let [width, height] = self.first_size?;
        Some(if self.is_on_its_side() { [height, width] } else { [width, height] })
    }

    pub fn read(&mut self) -> Result<Option<(f64, Frame)>> {
        while self.ready.is_empty() && self.filters.is_some() {
            self.decode_next()?;
        }
        let Some((time, bgr)) = self.ready.pop_front() else {
            return self.decoder.check_whole().map(|()| None);
        };
        let image = RawImage {
            encoding: "bgr8".into(),
            size: [bgr.width(), bgr.height()],
            step: bgr.stride(0) as u32,
            big_endian: false,
            data: Arc::new(BgrPixels(bgr)),
        };
        Ok(Some((time, Frame::new(&image)?)))
    }

    /// Takes one more frame through the filters. False at the end.
    fn decode_next(&mut self) -> Result<bool> {
        let Some((time, mut frame)) = self.decoder.next_frame() else {
            return self.drain_filters().map(|()| false);
        };
        self.first_size.get_or_insert([frame.width(), frame.height()]);
        self.interlaced |= frame.is_interlaced();
        let chain = self.chain_for(&frame)?;
        // The size and the pixel format may change within a file.
        let filters = match &mut self.filters {
            Some(filters) if filters.fits(&frame, &chain) => filters,
            _ => {
                self.drain_filters()?;
                self.filters.insert(Filters::new(&frame, &chain)?)
            }
        };
        frame.set_pts(Some((time * TICKS_A_SECOND).round() as i64));
        self.ready.extend(filters.apply(Some(frame))?);
        Ok(true)
    }

    fn drain_filters(&mut self) -> Result<()> {
        if let Some(mut filters) = self.filters.take() {
            self.ready.extend(filters.apply(None)?);
        }
        Ok(())
    }

    fn chain_for(&self, frame: &frame::Video) -> Result<String> {
        let aspects = [self.decoder.pixel_aspect, frame.aspect_ratio()].map(f64::from);
        let aspect = aspects.into_iter().find(|aspect| (0.1..=10.0).contains(aspect));
        let aspect = aspect.unwrap_or(1.0);
        // Stretch, and never squeeze, so that no detail is lost.
        let [width, height] = [(frame.width(), aspect), (frame.height(), 1.0 / aspect)]
            .map(|(side, factor)| (f64::from(side) * factor.max(1.0)).round() as u64);
        check_size([width, height])?;
        let to_bgr = format!("scale={width}:{height}:flags=bicubic,format=bgr24");

        let ([a, b, c, d], on_its_side) = (self.decoder.display, self.is_on_its_side());
        let [along_x, along_y] = if on_its_side { [c, b] } else { [a, d] };
        let steps = [
            (self.interlaced, "bwdif=mode=send_frame:deint=interlaced"),
            (true, &to_bgr),
            (on_its_side, "transpose=cclock_flip"),
            (along_x < 0, "hflip"),
            // Without the copy, the rows would run backward in memory.
            (along_y < 0, "vflip,copy"),
        ];
        let needed = steps.into_iter().filter_map(|(is_needed, step)| is_needed.then_some(step));
        Ok(Vec::from_iter(needed).join(","))
    }

    /// Phones store an upright video so.
    fn is_on_its_side(&self) -> bool {
        let [a, b, ..] = self.decoder.display;
        b.unsigned_abs() > a.unsigned_abs()
    }
}
