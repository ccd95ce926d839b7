//! Depth in a `CompressedImage`, as `compressed_depth_image_transport` writes it.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use opencv::core::CV_16UC1;
use opencv::imgcodecs::IMREAD_UNCHANGED;
use opencv::prelude::*;

use super::encoding::{RawImage, check_size};
use super::picture_file;

const CUT_SHORT: &str = "the compressed depth is cut short";

/// `format` is the message's, such as `16UC1; compressedDepth png`. A plain PNG of millimetres,
/// which the `compressed` transport makes of depth, is read too.
pub fn decode(format: &str, data: &[u8]) -> Result<RawImage> {
    let (quantisation, payload) = match data.starts_with(b"\x89PNG") {
        true => (None, data),
        false => {
            // The transport's ConfigHeader: a format code and two floats.
            let (header, payload) = data.split_first_chunk::<12>().context(CUT_SHORT)?;
            let [_, scale, offset] = bytemuck::pod_read_unaligned::<[f32; 3]>(header);
            (format.starts_with("32FC1").then_some((scale, offset)), payload)
        }
    };
    let (size, samples) =
        if format.ends_with("rvl") { decode_rvl(payload)? } else { decode_png(payload)? };
    let (encoding, sample_bytes, bytes) = match quantisation {
        None => ("16UC1", 2, bytemuck::pod_collect_to_vec::<u16, u8>(&samples)),
        // Metres are stored as their inverse, and zero stands for no value.
        Some((scale, offset)) => {
            let metres =
                |sample| if sample == 0 { f32::NAN } else { scale / (f32::from(sample) - offset) };
            ("32FC1", 4, samples.into_iter().flat_map(|n: u16| metres(n).to_ne_bytes()).collect())
        }
    };
    Ok(RawImage {
        encoding: encoding.into(),
        size,
        step: size[0] * sample_bytes,
        big_endian: cfg!(target_endian = "big"),
        data: Arc::new(bytes),
    })
}

fn decode_png(bytes: &[u8]) -> Result<([u32; 2], Vec<u16>)> {
    let image = picture_file::decode(bytes, IMREAD_UNCHANGED)?;
    ensure!(image.typ() == CV_16UC1, "the compressed depth is not one channel of 16 bits");
    Ok(([image.cols() as u32, image.rows() as u32], image.data_typed()?.to_vec()))
}

/// Wilson's RVL (2017): runs of zeros alternate with runs of differences between valid samples.
fn decode_rvl(bytes: &[u8]) -> Result<([u32; 2], Vec<u16>)> {
    let mut words = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
    let size = [words.next().context(CUT_SHORT)?, words.next().context(CUT_SHORT)?];
    check_size(size.map(u64::from))?;
    let mut nibbles = words.flat_map(|word| (0..8).rev().map(move |n| word >> (4 * n) & 0xf));
    // Three bits a nibble, the lowest first. The fourth says that more follow.
    let mut number = || {
        let mut value = 0;
        for shift in (0..30).step_by(3) {
            let nibble = nibbles.next().context(CUT_SHORT)?;
            value |= (nibble as usize & 7) << shift;
            if nibble < 8 {
                break;
            }
        }
        anyhow::Ok(value)
    };
    let (count, mut samples, mut previous) = ((size[0] * size[1]) as usize, Vec::new(), 0u16);
    while samples.len() < count {
        let (zeros, valid) = (number()?, number()?);
        ensure!(samples.len() + zeros + valid <= count, "the compressed depth is damaged");
        samples.resize(samples.len() + zeros, 0);
        for _ in 0..valid {
            // The difference's sign is in the lowest bit.
            let coded = number()?;
            let half = (coded >> 1) as u16;
            previous = previous.wrapping_add(if coded & 1 == 0 { half } else { !half });
            samples.push(previous);
        }
    }
    Ok((size, samples))
}
