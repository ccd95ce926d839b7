//! Brightness from a Bayer mosaic, by the filters of Malvar, He and Cutler (2004). OpenCV's
//! bilinear ones blur the iris's edge, which costs twice the error in gaze.

use anyhow::Result;
use opencv::core::{self, BORDER_REFLECT_101, Mat};
use opencv::prelude::*;

/// BT.601's shares of red, green and blue, as in OpenCV's grey.
const SHARES: [f32; 3] = [0.299, 0.587, 0.114];

/// The pattern, such as `bayer_rggb`, of a `CompressedImage` that holds a mosaic. Its format reads
/// `ORIGINAL; png compressed STORED`, where the stored encoding is left out if it is the original.
pub fn pattern_in(format: &str) -> Option<&str> {
    let (original, compression) = format.split_once(';').unwrap_or((format, ""));
    let stored = compression.split_whitespace().nth(2).unwrap_or(original);
    stored.starts_with("bayer_").then(|| stored.trim_end_matches(|c: char| c.is_ascii_digit()))
}

/// `red` is the column and row of the red pixel in each cell.
pub fn grey(mosaic: &Mat, red: [usize; 2]) -> Result<Mat> {
    let (mut padded, mut grey) = (Mat::default(), mosaic.try_clone()?);
    core::copy_make_border_def(mosaic, &mut padded, 2, 2, 2, 2, BORDER_REFLECT_101)?;
    let (width, [r, g, b]) = (mosaic.cols() as usize, SHARES);
    let lines: Vec<_> = padded.data_bytes()?.chunks(width + 4).collect();
    for (y, (row, lines)) in
        grey.data_bytes_mut()?.chunks_mut(width).zip(lines.windows(5)).enumerate()
    {
        // The colour beside green in this row, and the other one.
        let (own, other) = if y % 2 == red[1] { (r, b) } else { (b, r) };
        for (x, pixel) in row.iter_mut().enumerate() {
            let at = |column: usize, row: usize| f32::from(lines[row][x + column]);
            let (centre, corners) = (at(2, 2), at(1, 1) + at(3, 1) + at(1, 3) + at(3, 3));
            let (near, far) = (
                [at(1, 2) + at(3, 2), at(2, 1) + at(2, 3)],
                [at(0, 2) + at(4, 2), at(2, 0) + at(2, 4)],
            );
            let eighths = if (x + y) % 2 == (red[0] + red[1]) % 2 {
                let green = 4.0 * centre + 2.0 * (near[0] + near[1]) - far[0] - far[1];
                own * 8.0 * centre
                    + g * green
                    + other * (6.0 * centre + 2.0 * corners - 1.5 * (far[0] + far[1]))
            } else {
                let along = |axis: usize| {
                    5.0 * centre + 4.0 * near[axis] - far[axis] + 0.5 * far[1 - axis] - corners
                };
                own * along(0) + g * 8.0 * centre + other * along(1)
            };
            *pixel = (eighths / 8.0 + 0.5) as u8;
        }
    }
    Ok(grey)
}
