//! The firmware parameters of one port, out of its card's dump.

use super::observation::FirmwareRow;
use crate::model::*;

pub struct Firmware {
    /// Which port of its card it is for, from 1.
    pub port: u8,
    /// Each with its name less the `_P1` or `_P2`.
    pub rows: Vec<(&'static str, FirmwareRow, Origin)>,
}

impl Firmware {
    /// `own` rows were queried on this function, and `card` rows on any other of the same card.
    pub fn new<'a>(
        own: &[(FirmwareRow, Origin)],
        card: impl Iterator<Item = &'a (FirmwareRow, Origin)>,
        port: u8,
    ) -> Self {
        let mut rows = Vec::with_capacity(own.len());
        for (row, at) in own {
            let (base, number) = row.split();
            rows.extend(number.is_none_or(|number| number == port).then_some((base, *row, *at)));
        }
        for (row, at) in card {
            let (base, number) = row.split();
            if number == Some(port) && rows.iter().all(|(_, known, _)| known.setting != row.setting) {
                rows.push((base, *row, *at));
            }
        }
        Self { port, rows }
    }

    /// With no Current column, Next Boot counts as in force.
    pub fn get(&self, name: &str) -> Fact<u64> {
        self.rows
            .iter()
            .find(|(base, ..)| *base == name)
            .and_then(|(_, row, at)| Some((row.current.or(row.next)?, *at)))
            .into()
    }

    pub fn at_next_boot(&self, name: &str) -> Option<u64> {
        self.rows.iter().find(|(base, ..)| *base == name).and_then(|(_, row, _)| row.next.or(row.current))
    }

    pub fn extras(&self) -> Vec<(Text, u64, Origin)> {
        let mut extras = Vec::with_capacity(self.rows.len());
        extras.extend(self.rows.iter().filter_map(|(_, row, at)| Some((row.setting, row.current.or(row.next)?, *at))));
        extras
    }

    /// Whether the firmware negotiates DCBX, which also needs its LLDP agent in both directions.
    pub fn runs_dcbx(&self) -> Fact<bool> {
        self.get("LLDP_NB_DCBX").map(|on| {
            on == 1
                && ["LLDP_NB_RX_MODE", "LLDP_NB_TX_MODE"]
                    .iter()
                    .all(|mode| self.get(mode).get().is_none_or(|mode| mode == 2))
        })
    }
}
