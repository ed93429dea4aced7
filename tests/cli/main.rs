//! End-to-end tests. They share one binary so that it is linked once.

mod any_fixture;
mod bad_input;
mod cabling;
mod collect;
mod diff;
mod docs;
mod example;
mod fabrics;
mod fixes;
mod formats;
mod generate;
mod generator;
mod git;
mod healthy;
mod init;
mod linux;
mod messy;
mod nxos;
mod properties;
mod reports;
mod rules;
mod safety;
mod sonic;
mod sonic_input;
mod support;
mod trace;
