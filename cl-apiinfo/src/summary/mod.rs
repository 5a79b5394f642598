//! The running sums behind each table of a report.

mod allocations;
mod api;
mod command_buffers;
mod contexts;
mod devices;
mod durations;
mod intervals;
mod kernels;
mod lists;
mod main_loop;
mod markers;
mod sites;
mod timeline;
mod transfers;

pub(crate) use allocations::Allocations;
pub(crate) use api::Api;
pub(crate) use command_buffers::CommandBuffers;
pub(crate) use contexts::Contexts;
pub(crate) use devices::Devices;
pub(crate) use kernels::{Kernel, Kernels, Shape};
pub(crate) use lists::entry_at;
pub(crate) use markers::Markers;
pub(crate) use sites::Sites;
pub(crate) use timeline::{Splits, Timeline};
pub(crate) use transfers::Transfers;
