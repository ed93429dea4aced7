//! Turns a mapping profile, and any remarking, into a classifier whose classes are switch priorities.

use std::sync::Arc;

use super::preset::{Preset, ROCE_PRIORITY, Trust};
use super::profiles::{Binding, Qos, priority};
use crate::base::Order;
use crate::model::*;
use crate::syntax::tree::Place;

#[derive(Clone, Debug)]
pub struct Classification {
    pub classifier: Fact<Option<Arc<Classifier>>>,
    /// A PCP that is treated as untagged frames are.
    pub untagged_pcp: Option<Priority>,
    /// The switch priorities whose marking is rewritten to a value that is not known.
    pub remarked: PrioritySet,
}

/// `egress` holds every remark profile that some port uses.
pub fn classification(qos: &Qos<'_>, mapping: Binding, remark: Binding, egress: &[Binding]) -> Classification {
    let profile = qos.profile("mapping", mapping);
    let trust =
        qos.setting("mapping", profile, |place, base| place.child("trust").or(Trust::parse, base), Preset::trust);
    let priority_at = |path: &str, preset: &dyn Fn(Preset) -> Option<Priority>| {
        let read = |place: Place<'_>, base| place.get(path).or(|word| priority(word).map(Some), base);
        qos.setting("mapping", profile, read, preset).and_then(|found, at| Fact::from(found.zip(Some(at))))
    };
    let default = priority_at("port-default-sp", &|_| Some(Priority::ZERO));
    let of_pcp: Vec<_> =
        Priority::all().map(|pcp| (pcp, priority_at(&format!("pcp {pcp} switch-priority"), &|_| Some(pcp)))).collect();
    let of_dscp = DscpSet::ALL.iter().map(|dscp| {
        (dscp, priority_at(&format!("dscp {dscp} switch-priority"), &|preset| preset.priority_of(dscp, qos.release)))
    });
    let (effects, remarked) = remarking(qos, remark, egress);
    let like_untagged = of_pcp.iter().find(|(_, class)| class.get() == default.get()).map(|(pcp, _)| *pcp);
    let classifier = trust.and_then(|trust, at| {
        let entry = |takes, name, class: Fact<Priority>| Entry {
            takes,
            at: class.origin().filter(|own| own.is_written() && Some(*own) != qos.preset.origin()).unwrap_or(at),
            name,
            class: class.map(ClassId::from),
            effects: class.get().and_then(|class| effects[class.index()].clone()),
        };
        let by_dscp = grouped::<_, DscpSet>(of_dscp.collect()).filter(|_| matches!(trust, Trust::Dscp | Trust::Both));
        let by_pcp = grouped::<_, PrioritySet>(of_pcp).filter(|_| matches!(trust, Trust::Pcp | Trust::Both));
        let mut entries: Vec<Entry> = by_dscp
            .map(|(dscps, class)| entry(Match::dscps(dscps), text!("dscp {dscps}"), class))
            .chain(by_pcp.map(|(pcps, class)| entry(Match::pcps(pcps), text!("pcp {pcps}"), class)))
            .collect();
        // The first entry stands for RoCE's where no class is lossless.
        let is_usual = |entry: &Entry| entry.class.get().is_some_and(|class| class.get() == ROCE_PRIORITY);
        entries.order_by_key(|entry| (entry.takes.tests_pcp(), !is_usual(entry)));
        // The model gives untagged frames a PCP, and none may lead to their priority.
        if trust == Trust::Pcp && like_untagged.is_none() {
            return Fact::Unknown;
        }
        let fallback = entry(Match::ANY, "port-default-sp".into(), default);
        Fact::Known(Some(Arc::new(Classifier { name: profile.name, at, entries, fallback })), at)
    });
    let untagged_pcp = like_untagged.filter(|pcp| *pcp != Priority::ZERO && trust.is(Trust::Pcp));
    Classification { classifier, untagged_pcp, remarked }
}

/// The markings that one line, or one default, sends to one priority.
fn grouped<Mark: Copy, Set: FromIterator<Mark>>(
    marks: Vec<(Mark, Fact<Priority>)>,
) -> impl Iterator<Item = (Set, Fact<Priority>)> {
    (0..marks.len()).filter_map(move |position| {
        let class = marks[position].1;
        let members = marks.iter().filter(|(_, other)| *other == class).map(|(mark, _)| *mark);
        marks[..position].iter().all(|(_, earlier)| *earlier != class).then(|| (members.collect(), class))
    })
}

/// The ingress port turns rewriting on and the egress port supplies the value, so it is known where all ports agree.
fn remarking(qos: &Qos<'_>, ingress: Binding, egress: &[Binding]) -> ([Option<Arc<SideEffects>>; 8], PrioritySet) {
    let (mut effects, mut unknown) = (<[Option<Arc<SideEffects>>; 8]>::default(), PrioritySet::EMPTY);
    let Some((rewrite, _)) = qos.profile("remark", ingress).place.child("rewrite").word() else {
        return (effects, unknown);
    };
    for class in Priority::all() {
        let mut value = |field: &str, is_rewritten: bool| {
            let table = |binding: &Binding| {
                let remark = qos.profile("remark", *binding).place;
                remark.child("switch-priority").numbered(class).child(field).number::<u64>()
            };
            let values: Vec<_> = egress.iter().filter(|_| is_rewritten).map(table).collect();
            let first = *values.first()?;
            let is_agreed = values.iter().all(|other| other.map(|(value, _)| value) == first.map(|(value, _)| value));
            if !is_agreed || first.is_none() && field == "dscp" {
                unknown = unknown | PrioritySet::of(class);
            }
            first.filter(|_| is_agreed)
        };
        let dscp = value("dscp", rewrite != "l2").and_then(|(value, at)| Some((Dscp::new(value)?, at)));
        let pcp = value("pcp", rewrite != "l3").and_then(|(value, at)| Some((Priority::new(value)?, at)));
        effects[class.index()] =
            (dscp.is_some() || pcp.is_some()).then(|| SideEffects { dscp, pcp, policer: None }.into());
    }
    (effects, unknown)
}
