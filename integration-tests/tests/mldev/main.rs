//! mldev-io as a program outside it sees it.

mod no_allocation;
mod own_type;
mod rules;
