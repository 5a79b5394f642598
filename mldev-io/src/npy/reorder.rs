//! Turns a column-major array into a row-major one, a tile at a time, so that memory stays bounded.

use std::io::{self, Read, Seek, SeekFrom, Write};

/// A tile is at least this many elements long in the order of each file, so that reads and writes are long.
const RUN: u64 = 1024;

/// Copies the array of `width`-byte elements at `offset` of `from` to the start of `to`.
pub(super) fn to_row_major(
    from: &mut (impl Read + Seek),
    offset: u64,
    to: &mut (impl Write + Seek),
    shape: &[u64],
    width: usize,
) -> io::Result<()> {
    let tile = tile_shape(shape);
    let reversed = |sizes: &[u64]| sizes.iter().rev().copied().collect::<Vec<_>>();
    let (mut columns, mut rows) = (Vec::new(), Vec::new());
    let mut origin = vec![0; shape.len()];
    loop {
        let extent: Vec<u64> = (0..shape.len()).map(|d| tile[d].min(shape[d] - origin[d])).collect();
        columns.clear();
        for_each_run(&reversed(shape), &reversed(&origin), &reversed(&extent), |start, length| {
            let filled = columns.len();
            columns.resize(filled + length * width, 0);
            from.seek(SeekFrom::Start(offset + start * width as u64))?;
            from.read_exact(&mut columns[filled..])
        })?;
        transpose(&columns, &mut rows, &extent, width);
        let mut rest = rows.as_slice();
        for_each_run(shape, &origin, &extent, |start, length| {
            let (run, later) = rest.split_at(length * width);
            rest = later;
            to.seek(SeekFrom::Start(start * width as u64))?;
            to.write_all(run)
        })?;
        if !advance(&mut origin, &tile, shape) {
            return Ok(());
        }
    }
}

fn tile_shape(shape: &[u64]) -> Vec<u64> {
    let mut tile = vec![1; shape.len()];
    let (mut front, mut back) = (1, 1);
    for (first, last) in (0..shape.len()).zip((0..shape.len()).rev()) {
        for (run, d) in [(&mut front, first), (&mut back, last)] {
            let wanted = RUN.div_ceil(*run).min(shape[d]);
            tile[d] = tile[d].max(wanted);
            *run *= wanted;
        }
    }
    tile
}

/// Steps `index` like an odometer. False once it has gone all the way round.
fn advance(index: &mut [u64], steps: &[u64], limits: &[u64]) -> bool {
    for d in (0..index.len()).rev() {
        index[d] += steps[d];
        if index[d] < limits[d] {
            return true;
        }
        index[d] = 0;
    }
    false
}

/// Visits the start and length of each contiguous part of a tile of a row-major array, in order.
fn for_each_run(
    shape: &[u64],
    origin: &[u64],
    extent: &[u64],
    mut visit: impl FnMut(u64, usize) -> io::Result<()>,
) -> io::Result<()> {
    let cut = (0..shape.len()).rfind(|&d| extent[d] < shape[d]).unwrap_or(0);
    let length = extent[cut..].iter().product::<u64>() as usize;
    let (mut index, ones) = (vec![0; shape.len()], vec![1; cut]);
    loop {
        visit((0..shape.len()).fold(0, |start, d| start * shape[d] + origin[d] + index[d]), length)?;
        if !advance(&mut index[..cut], &ones, extent) {
            return Ok(());
        }
    }
}

fn transpose(columns: &[u8], rows: &mut Vec<u8>, extent: &[u64], width: usize) {
    let outer = extent.len() - 1;
    let stride = extent[..outer].iter().product::<u64>() as usize;
    let (mut index, ones) = (vec![0; outer], vec![1; outer]);
    rows.clear();
    loop {
        let first = (0..outer).rev().fold(0, |start, d| start * extent[d] + index[d]) as usize;
        for element in columns[first * width..].chunks_exact(width).step_by(stride) {
            rows.extend_from_slice(element);
        }
        if !advance(&mut index, &ones, extent) {
            return;
        }
    }
}
