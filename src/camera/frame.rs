//! An image as it arrived. Only the parts that somebody asks for are converted.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use opencv::boxed_ref::BoxedRef;
use opencv::core::{
    CV_8U, CV_8UC3, CV_16U, CV_16UC3, CV_MAKETYPE, Mat, Rect, Size, ToInputArray, Vector,
};
use opencv::prelude::*;
use opencv::{imgcodecs, imgproc};

use super::encoding::{Bytes, Layout, RawImage, check_size};
use super::{bayer, picture_file};

/// A non-empty image with 8 bits a sample, whose buffer is known to be whole.
#[derive(Clone)]
pub struct Frame {
    data: Bytes,
    size: [usize; 2],
    step: usize,
    layout: Layout,
}

#[derive(Clone, Copy, Debug)]
pub enum Tone {
    Bgr,
    Grey,
}

struct Decoded(Mat);

impl AsRef<[u8]> for Decoded {
    fn as_ref(&self) -> &[u8] {
        self.0.data_bytes().unwrap_or_default()
    }
}

impl Frame {
    /// Shares the image's buffer, unless its samples have 16 bits or it is NV24.
    pub fn new(image: &RawImage) -> Result<Self> {
        check_size(image.size.map(u64::from))?;
        if image.encoding == "nv24" {
            return Self::new(&image.nv24_as_yuyv()?);
        }
        let (encoding, size) = (&image.encoding, image.size.map(|side| side as usize));
        let (layout, [width, height]) = (Layout::of(encoding)?, size);
        let bayer = layout.red.is_some();
        ensure!(
            (0..2).all(|i| if bayer { size[i] >= 4 } else { size[i] % layout.cell[i] == 0 }),
            "{encoding} cannot have a size like {width} x {height}"
        );
        let (rows, samples) = (layout.rows(height), width * layout.channels);
        image.check_buffer(layout.channels << u8::from(layout.wide), rows)?;
        Ok(match layout.wide {
            true => {
                Self { data: Arc::new(image.narrowed(samples, rows)), size, step: samples, layout }
            }
            false => Self { data: image.data.clone(), size, step: image.step as usize, layout },
        })
    }

    pub fn from_bgr(image: Mat) -> Result<Self> {
        ensure!([CV_8UC3, CV_16UC3].contains(&image.typ()), "the image is not BGR of 8 or 16 bits");
        Self::from_mat(image, "bgr")
    }

    /// `family` is an encoding without its number of bits, such as `bayer_rggb`.
    fn from_mat(image: Mat, family: &str) -> Result<Self> {
        let bits = match image.depth() {
            CV_8U => 8,
            CV_16U => 16,
            _ => bail!("the image's samples have neither 8 nor 16 bits"),
        };
        let size = [image.cols() as u32, image.rows() as u32];
        Self::new(&RawImage {
            encoding: format!("{family}{bits}"),
            size,
            step: image.elem_size()? as u32 * size[0],
            big_endian: cfg!(target_endian = "big"),
            data: Arc::new(Decoded(image)),
        })
    }

    /// From the bytes of a JPEG, PNG or other picture file, turned as its EXIF data says.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let flags = imgcodecs::IMREAD_COLOR | imgcodecs::IMREAD_ANYDEPTH;
        Self::from_bgr(picture_file::decode(bytes, flags)?)
    }

    /// From the `format` and `data` of a `CompressedImage`. It is never turned, because the
    /// camera's calibration is of the pixels as they are stored.
    pub fn from_compressed(format: &str, bytes: &[u8]) -> Result<Self> {
        use imgcodecs::{IMREAD_ANYCOLOR, IMREAD_ANYDEPTH, IMREAD_IGNORE_ORIENTATION};
        let flags = IMREAD_ANYCOLOR | IMREAD_ANYDEPTH | IMREAD_IGNORE_ORIENTATION;
        let image = picture_file::decode(bytes, flags)?;
        let family = match image.channels() {
            1 => bayer::pattern_in(format).unwrap_or("mono"),
            _ => "bgr",
        };
        Self::from_mat(image, family)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::decode(&std::fs::read(path)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Saves in the format that the path's extension names.
    pub fn write(&self, path: &Path) -> Result<()> {
        let write = || -> Result<()> {
            let extension = path.extension().context("the name has no extension")?;
            Ok(std::fs::write(path, self.encode(&extension.to_string_lossy())?)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// The bytes of a picture file with this extension.
    pub fn encode(&self, extension: &str) -> Result<Vec<u8>> {
        let mut bytes = Vector::new();
        imgcodecs::imencode_def(&format!(".{extension}"), &self.to_bgr()?, &mut bytes)?;
        Ok(bytes.into())
    }

    pub fn size(&self) -> [u32; 2] {
        self.size.map(|side| side as u32)
    }

    pub fn area(&self) -> Rect {
        Rect::new(0, 0, self.size[0] as i32, self.size[1] as i32)
    }

    pub fn to_bgr(&self) -> Result<Mat> {
        self.resampled(self.area(), Tone::Bgr, 1, |part| Ok(part.try_clone()?))
    }

    /// A part of the image in BGR, at about the same cost however large it is.
    pub fn shrunk(&self, part: Rect, size: Size) -> Result<Mat> {
        self.resampled(part, Tone::Bgr, (part.width / (3 * size.width)) as usize, |part| {
            // Two bilinear steps average enough pixels.
            let (mut double, mut small) = (Mat::default(), Mat::default());
            imgproc::resize_def(part, &mut double, size * 2)?;
            imgproc::resize_def(&double, &mut small, size)?;
            Ok(small)
        })
    }

    /// What `resample` makes of a part of the image. It must treat all channels alike. With a
    /// `thinning` over 1, it may be given only one pixel in so many along each side.
    pub fn resampled(
        &self,
        part: Rect,
        tone: Tone,
        thinning: usize,
        resample: impl FnOnce(&BoxedRef<Mat>) -> Result<Mat>,
    ) -> Result<Mat> {
        ensure!(!part.empty() && part & self.area() == part, "{part:?} is not inside the image");
        let Layout { channels, conversion, cell, red, .. } = self.layout;
        if cell == [1, 1] {
            let pixels = self.pixels(part)?;
            let red_first =
                matches!(conversion, Some(imgproc::COLOR_RGB2BGR | imgproc::COLOR_RGBA2BGR));
            let to_grey = if red_first { imgproc::COLOR_RGB2GRAY } else { imgproc::COLOR_BGR2GRAY };
            return match (tone, conversion) {
                (Tone::Bgr, Some(to_bgr)) => converted(&resample(&pixels)?, to_bgr),
                // One channel is quicker to resample than three.
                (Tone::Grey, _) if channels > 1 => resample(&converted(&pixels, to_grey)?.into()),
                _ => resample(&pixels),
            };
        }
        // Colours are interpolated from the neighbours, so take a cell more on each side.
        let [left, top] = [part.x, part.y].map(|start| (start & !1) - 2);
        let cells =
            Rect::new(left, top, (part.width + 6) & !1, (part.height + 6) & !1) & self.area();
        let thinning = if cells.width.min(cells.height) as usize >= 8 * thinning {
            thinning.max(1)
        } else {
            1
        };
        let gathered = self.gathered(cells, thinning)?;
        let to_bgr = || converted(&gathered, conversion.unwrap_or_default());
        let picture = match (tone, red) {
            (Tone::Bgr, _) => to_bgr()?,
            (Tone::Grey, Some(red)) => bayer::grey(&gathered, red)?,
            (Tone::Grey, None) => converted(&to_bgr()?, imgproc::COLOR_BGR2GRAY)?,
        };
        if thinning > 1 {
            resample(&picture.into())
        } else {
            resample(&picture.roi(part - cells.tl())?)
        }
    }

    /// A view of a part that is inside the image.
    fn pixels(&self, part: Rect) -> Result<BoxedRef<'_, Mat>> {
        let (channels, start) = (self.layout.channels, part.y as usize * self.step);
        let rows = &(*self.data).as_ref()[start..start + part.height as usize * self.step];
        let (first, kind) =
            (rows[part.x as usize * channels..].as_ptr(), CV_MAKETYPE(CV_8U, channels as i32));
        // SAFETY: the part lies in `rows`, which the view borrows and cannot write to.
        let view = unsafe {
            Mat::new_rows_cols_with_data_unsafe(
                part.height,
                part.width,
                kind,
                first.cast_mut().cast(),
                self.step,
            )
        };
        Ok(view?.into())
    }

    /// One cell in `thinning` of a part that starts on a cell, as an image of the same layout.
    fn gathered(&self, part: Rect, thinning: usize) -> Result<Mat> {
        let Layout { channels, cell: [cell_width, cell_height], planar, .. } = self.layout;
        let [left, top, width, height] =
            [part.x, part.y, part.width, part.height].map(|n| n as usize);
        let cell_rows = || (top..top + height).step_by(cell_height * thinning);
        let brightness = cell_rows().flat_map(|row| row..(row + cell_height).min(top + height));
        let colour = cell_rows().filter(|_| planar).map(|row| self.size[1] + row / 2);
        let (mut bytes, mut rows, cell_bytes) = (Vec::<u8>::new(), 0, cell_width * channels);
        for row in brightness.chain(colour) {
            let line =
                &(*self.data).as_ref()[row * self.step + left * channels..][..width * channels];
            match thinning {
                1 => bytes.extend(line),
                _ => line
                    .chunks_exact(cell_bytes)
                    .step_by(thinning)
                    .for_each(|cell| bytes.extend(cell)),
            }
            rows += 1;
        }
        Ok(Mat::from_slice(&bytes)?.reshape(channels as i32, rows)?.try_clone()?)
    }
}

fn converted(pixels: &impl ToInputArray, conversion: i32) -> Result<Mat> {
    let mut result = Mat::default();
    imgproc::cvt_color_def(pixels, &mut result, conversion)?;
    Ok(result)
}
