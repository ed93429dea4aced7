//! End-to-end tests. They share one binary so that it is linked once.

mod example;
mod healthy;
mod rules;
mod support;
