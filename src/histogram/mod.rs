//! Exact histograms.
