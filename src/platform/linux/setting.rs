//! Which commands and which output are about the same thing.

use std::mem::{Discriminant, discriminant};

use super::observation::{Item, PollaraSetting, VfId};
use crate::model::Text;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Setting {
    /// PFC and link pause, of which each clears the other.
    FlowControl,
    Classification,
    GlobalClass,
    CmaTos,
    Mtu,
    EgressMap,
    Scheduling,
    Firmware(Text),
    Vf(VfId),
    Other(Discriminant<Item>),
}

impl Setting {
    pub fn of(item: Item) -> Self {
        match item {
            Item::Pfc(_) | Item::PfcChange { .. } | Item::Pause { .. } => Self::FlowControl,
            Item::Trust(_)
            | Item::ReportedTrust(_)
            | Item::DefaultDscpMap
            | Item::DscpMap(..)
            | Item::DscpUnmap(..)
            | Item::DscpsOpen(_)
            | Item::NoDscpEntry => Self::Classification,
            Item::GlobalClass(_) | Item::MarkingUnknown { global: true } => Self::GlobalClass,
            Item::CmaTos(_) | Item::MarkingUnknown { global: false } => Self::CmaTos,
            Item::Mtu(_) | Item::ActiveMtu(_) => Self::Mtu,
            Item::EgressMap(_) | Item::EgressEntry(_) => Self::EgressMap,
            Item::ClassOf(..) | Item::Scheduler(..) | Item::Classes(_) | Item::Algorithms(_) | Item::Shares(_) => {
                Self::Scheduling
            }
            Item::Firmware(row) => Self::Firmware(row.setting),
            Item::Vf(id, _) => Self::Vf(id),
            Item::Pollara(PollaraSetting::PauseType(_) | PollaraSetting::Pause { .. }) => Self::FlowControl,
            Item::Pollara(PollaraSetting::PcpMap(..) | PollaraSetting::TrustsPcp(_)) => Self::Classification,
            _ => Self::Other(discriminant(&item)),
        }
    }
}
