//! `Add-NetIntent`: what Network ATC sets up for storage where no override says otherwise.

use super::item::*;
use super::script::Command;
use crate::model::{Origin, Priority, PrioritySet, Scheduler};

const STORAGE_PRIORITY: u64 = 3;
const STORAGE_SHARE: u8 = 50;
/// The first adapter's VLAN. Each further adapter has the next.
const FIRST_VLAN: u64 = 711;

pub fn items(command: &Command, at: Origin) -> Option<Vec<Item>> {
    let has = |name: &str| command.parameter(name, name.len(), &[]).is_some();
    let is_overridden = |name: &str| command.parameter(name, 9, &[]).is_some();
    let adapters = command.parameter("adaptername", 8, &[]).filter(|_| has("storage"))?;
    let mut items = Vec::new();
    for (place, name) in (0..=u8::MAX).zip(&adapters.values) {
        let chosen = command.parameter("storagevlans", 8, &[]);
        let vlan = chosen.map_or(Some(FIRST_VLAN + u64::from(place)), |vlans| {
            vlans.values.get(usize::from(place))?.as_deref()?.parse().ok()
        });
        // With other traffic the VLAN is on a vNIC, and an override may turn RDMA off.
        let vlan = (!has("compute") && !has("management")).then_some(Detail::Property(Property::VlanId, vlan, None));
        let rdma = (!is_overridden("adapterpropertyoverrides")).then_some(Detail::Rdma(true));
        let subject = name.as_deref().map_or(Subject::default(), Subject::named);
        items.extend(
            [Some(Detail::Qos(true)), rdma, vlan].into_iter().flatten().map(|detail| Item::Adapter(subject, detail)),
        );
    }
    if !is_overridden("qospolicyoverrides") {
        let (name, priority) = ("SMB_Direct".into(), Priority::new(STORAGE_PRIORITY)?);
        let (priorities, scheduler) = (PrioritySet::of(priority), Some(Scheduler::Share(STORAGE_SHARE)));
        items.extend([
            Item::Policy(Policy { name, takes: Traffic::NetDirect(SMB_PORT), priority: Some(priority), at }),
            Item::Dcb(Dcb::Pfc(priorities, Some(true))),
            Item::Dcb(Dcb::Class(TrafficClass { name, priorities, scheduler, is_conditional: false, at })),
        ]);
    }
    Some(items)
}
