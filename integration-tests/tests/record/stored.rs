//! Stored
