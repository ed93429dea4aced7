//! A setting does not meet a `[[require]]` entry in `rocelint.toml`.

use super::prelude::*;
use crate::config::Requirement;
use crate::network::Site;

impl Check for super::SitePolicy {
    fn site(context: &Context<'_>, _: &[Violation], found: &mut Violations) {
        for (requirement, devices) in with_devices(&context.network.site) {
            let (setting, wanted) = (requirement.setting, wanted(requirement));
            let reason = requirement.reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
            let mtu = match requirement.one_of[..] {
                [Value::Number(mtu)] if setting.as_str() == "mtu" => u32::try_from(mtu).ok(),
                _ => None,
            };
            for (id, interface, value) in covered_ports(context, requirement, &devices) {
                let Some((value, at)) = value.known().filter(|(value, _)| !is_met(requirement, *value)) else {
                    continue;
                };
                let message = text!("{setting} is {value}, and the site requires {wanted}{reason}.");
                let unmet = diagnostic(Rule::SitePolicy, setting, message, at.says(text!("{setting} {value}")))
                    .citing([requirement.at.says(text!("requires {wanted}"))]);
                found.on_interface(id, interface, None, unmet.fixed_by(mtu.map(|mtu| Remedy::SetMtu(Mtu(mtu)))));
            }
        }
    }
}

/// Each requirement, with the devices that it applies to.
pub fn with_devices(site: &Site) -> impl Iterator<Item = (&Requirement, Vec<DeviceId>)> {
    let requirements = &site.config.requirements;
    let mut devices = vec![Vec::new(); requirements.len()];
    for id in site.device_ids() {
        for (position, _) in requirements.of(Some(&site.device(id).name)) {
            devices[position].push(id);
        }
    }
    requirements.iter().zip(devices)
}

/// The RoCE ports that a requirement covers, with the value that it judges on each of their interfaces.
pub fn covered_ports(
    context: &Context<'_>,
    requirement: &Requirement,
    devices: &[DeviceId],
) -> impl Iterator<Item = (PortId, InterfaceId, Fact<Value>)> {
    let (network, site) = (context.network, &context.network.site);
    devices
        .iter()
        .flat_map(|device| site.ports_of(*device))
        .filter(|(id, _)| context.role(*id).roce)
        .filter(|(_, port)| requirement.filter.admits_port(&port.names()))
        .flat_map(|(id, _)| network.certain_interfaces(id).map(move |interface| (id, interface)))
        .filter_map(|(id, interface)| {
            Some((id, interface, network.port_through(id, interface).setting(&requirement.setting)?))
        })
}

fn is_met(Requirement { min, max, one_of, .. }: &Requirement, value: Value) -> bool {
    let same = |wanted: &Value| *wanted == value || wanted.to_string().eq_ignore_ascii_case(&value.to_string());
    let in_range = match value {
        Value::Number(number) => min.is_none_or(|min| number >= min) && max.is_none_or(|max| number <= max),
        Value::Word(_) => min.is_none() && max.is_none(),
    };
    in_range && (one_of.is_empty() || one_of.iter().any(same))
}

fn wanted(Requirement { min, max, one_of, .. }: &Requirement) -> String {
    let listed: Vec<String> = one_of.iter().map(Value::to_string).collect();
    let parts = [
        (!listed.is_empty()).then(|| listed.join(" or ")),
        min.map(|min| format!("at least {min}")),
        max.map(|max| format!("at most {max}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" and ")
}
