//! OpenCL call records and handler traits, with trace readers, summaries and findings.
