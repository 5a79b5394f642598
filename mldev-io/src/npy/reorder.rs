//! Turns a column-major array into a row-major one, a tile at a time, so that memory stays bounded.

use std::io::{self, Read, Seek, SeekFrom, Write};

/// A tile is at least this many elements long in the order of each file, so that reads and writes are long.
const RUN: u64 = 1024;
/// A patch of a tile whose cache lines are used up before they are evicted, even when they share one cache set.
const ROWS_AT_ONCE: usize = 16;
const COLUMNS_AT_ONCE: usize = 8;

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
        rows.resize(columns.len(), 0);
        match width {
            1 => transpose::<1>(&columns, &mut rows, &extent),
            2 => transpose::<2>(&columns, &mut rows, &extent),
            4 => transpose::<4>(&columns, &mut rows, &extent),
            _ => transpose::<8>(&columns, &mut rows, &extent),
        }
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

fn transpose<const WIDTH: usize>(columns: &[u8], rows: &mut [u8], extent: &[u64]) {
    let (columns, rows) = (columns.as_chunks::<WIDTH>().0, rows.as_chunks_mut::<WIDTH>().0);
    let outer = extent.len() - 1;
    let (length, stride) = (extent[outer] as usize, extent[..outer].iter().product::<u64>() as usize);
    let (mut index, ones) = (vec![0; outer], vec![1; outer]);
    let mut firsts = [0; ROWS_AT_ONCE];
    for batch in rows.chunks_mut(length * ROWS_AT_ONCE) {
        for first in &mut firsts {
            *first = (0..outer).rev().fold(0, |start, d| start * extent[d] + index[d]) as usize;
            advance(&mut index, &ones, extent);
        }
        for start in (0..length).step_by(COLUMNS_AT_ONCE) {
            for (row, first) in batch.chunks_mut(length).zip(firsts) {
                for column in start..length.min(start + COLUMNS_AT_ONCE) {
                    row[column] = columns[first + column * stride];
                }
            }
        }
    }
}
