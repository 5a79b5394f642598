//! Every crate of the workspace, used from outside.
