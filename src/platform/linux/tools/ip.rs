//! `ip link` and `ip addr`: their commands, and their output in full, in brief and as JSON.

use super::*;

pub const TOOL: Tool = Tool {
    programs: &["ip"],
    parse_command,
    first_words: &["vlan", "egress-qos-map"],
    has_shape: |word, _| word.ends_with(':') && word.starts_with(char::is_numeric),
    parse_output,
    parse_json: Some(|links, output| links.children.iter().filter_map(|link| json_link(link, output)).count() > 0),
};

grammar!("../grammars/linux/words.pest", "../grammars/linux/ip.pest");

fn parse_output(line: &str) -> Option<Row> {
    let pair = parse_row(line)?;
    Some(match pair.as_rule() {
        Rule::link => {
            let (subject, flags) = (Subject::netdev(pair.text(Rule::name)?), pair.text(Rule::flags)?);
            let has = |flag: &str| flags.split(',').any(|own| own == flag);
            let items = [
                Some(Item::Mtu(pair.number(Rule::mtu).and_then(|mtu| mtu.try_into().ok()).map(Mtu))),
                Some(Item::Up(has("UP") && !has("NO-CARRIER"))),
                pair.as_str().contains("qdisc mqprio").then_some(Item::Mqprio),
                pair.text(Rule::parent).map(|parent| Item::Parent(parent.into())),
                pair.text(Rule::master).map(|name| master(name, has("SLAVE"))),
                (has("MASTER") && has("NOARP")).then_some(Item::Vrf),
                ["LOOPBACK", "MASTER", "POINTOPOINT", "NOARP"].into_iter().any(has).then_some(Item::Virtual),
            ];
            let row = Row::new(&line[..pair.child(Rule::mtu)?.as_span().end()])
                .select(subject)
                .items(items.into_iter().flatten());
            row.then(move |output| output.scan_entry(move |output, line| details(output, subject, line)))
        }
        // `ip -d` prints a VLAN's egress map only if it has entries.
        Rule::vlan => Row::unpadded(pair.as_str())
            .details([Item::Vlan(VlanId::new(pair.number(Rule::number)?)?), Item::EgressMap([0; 8])]),
        _ => {
            let numbers: Vec<&str> = pair.children(Rule::number).map(|number| number.as_str()).collect();
            Row::unpadded(pair.as_str()).details([egress_map(numbers.chunks_exact(2).map(|pair| (pair[0], pair[1])))])
        }
    })
}

fn master(name: &str, is_bond: bool) -> Item {
    if is_bond { Item::Master(name.into()) } else { Item::Controller(name.into()) }
}

fn bond_mode(mode: &str) -> Option<Item> {
    match mode {
        "802.3ad" | "4" => Some(Item::Lacp(true)),
        "balance-rr" | "active-backup" | "balance-xor" | "broadcast" | "balance-tlb" | "balance-alb" | "0" | "1"
        | "2" | "3" | "5" | "6" => Some(Item::Lacp(false)),
        _ => None,
    }
}

fn egress_map<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Item {
    let mut map = [0; 8];
    for (from, to) in pairs {
        if let (Some(slot), Ok(to @ 0..=7)) = (from.parse().ok().and_then(|from: usize| map.get_mut(from)), to.parse())
        {
            *slot = to;
        }
    }
    Item::EgressMap(map)
}

pub fn address(found: Option<Address>) -> Option<Item> {
    found.filter(|address| !is_link_local(address.ip)).map(Item::Address)
}

/// The later lines of an entry differ on every NIC, so they are scanned without a grammar.
fn details(output: &mut Output, subject: Subject, line: &str) -> bool {
    let mut words = line.split_ascii_whitespace();
    let (first, value) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let mut found = |item: Option<Item>, shown: &str| {
        if item.is_some() {
            output.quote(shown).record(subject, item);
        }
    };
    match first {
        "inet" | "inet6" => {
            let after = line[first.len()..].trim_ascii_start().len() - value.len();
            found(address(Address::parse(value)), &line[..line.len() - after]);
            return true;
        }
        "link/ether" => found(Mac::parse(value).map(Item::Mac), first),
        "link/infiniband" => found(Some(Item::Infiniband(true)), first),
        "bridge" | "bond" | "veth" | "vxlan" | "dummy" | "tun" | "openvswitch" | "team" => {
            found(Some(Item::Virtual), first);
            found((first == "bridge").then_some(Item::Bridge), first);
            if (first, value) == ("bond", "mode")
                && let Some(mode) = words.next()
            {
                found(bond_mode(mode), &format!("bond mode {mode}"));
            }
        }
        "vf" => {
            let words: Vec<&str> = line.split([' ', '\t', ',']).filter(|word| !word.is_empty()).take(64).collect();
            // A line that is cut short may have lost its VLAN.
            let vlan = after(&words, "vlan").filter(|_| words.last() != after(&words, "vlan").as_ref());
            let vlan = vlan.or(words.contains(&"spoof").then_some("0"));
            let mac = after(&words, "link/ether").or(after(&words, "MAC"));
            if let Ok(index) = value.parse() {
                let (items, shown) = vf(VfId::Index(index), mac, vlan, after(&words, "qos"));
                output.quote(&shown).record(subject, items);
            }
            return true;
        }
        "bond_slave" | "bridge_slave" | "addrgenmode" => {}
        _ => return false,
    }
    // Each word that counts starts with `p`.
    if !has_byte(line, b'p') {
        return true;
    }
    while let Some(word) = words.next() {
        let item = match word {
            "parentdev" => words.next().and_then(Subject::pci).map(Item::SameAs),
            // A bond's members all show the bond's address, but advertise their own.
            "permaddr" | "perm_hwaddr" => words.next().and_then(Mac::parse).map(Item::PermanentMac),
            "portname" => words
                .next()
                .and_then(|name| name.strip_prefix('p')?.parse::<u8>().ok()?.checked_add(1))
                .map(Item::CardPort),
            _ => None,
        };
        found(item, word);
    }
    true
}

/// What a PF sets for one VF, and how to show that.
fn vf(id: VfId, mac: Option<&str>, vlan: Option<&str>, qos: Option<&str>) -> (Vec<Item>, String) {
    let mut shown = if let VfId::Index(index) = id { format!("vf {index}") } else { "vf …".to_owned() };
    let mut settings = vec![VfSetting::Listed];
    settings.extend(mac.and_then(Mac::parse).map(VfSetting::Mac));
    match vlan.map(|vlan| vlan.parse().map(VlanId::new)) {
        Some(Ok(Some(vlan))) => {
            // Setting a VLAN with no `qos` resets that.
            let pcp = qos.unwrap_or("0").parse().ok().and_then(Priority::new);
            shown += &format!(" vlan {vlan}{}", pcp.map(|pcp| format!(" qos {pcp}")).unwrap_or_default());
            settings.extend([VfSetting::VlanUnknown].into_iter().filter(|_| pcp.is_none()));
            settings.extend([VfSetting::Vlan(Some(vlan))].into_iter().chain(pcp.map(VfSetting::Pcp)));
        }
        Some(Ok(None)) => settings.push(VfSetting::Vlan(None)),
        Some(Err(_)) => settings.push(VfSetting::VlanUnknown),
        None => {}
    }
    (settings.into_iter().map(|setting| Item::Vf(id, setting)).collect(), shown)
}

/// `None` for the loopback. It marks a list as complete, and short lists hide the VLANs and bonds that one must show.
pub fn in_short_list(name: &str) -> Option<Subject> {
    (name != "lo").then(|| Subject::netdev(name))
}

/// A line of `ip -br`.
pub fn brief(output: &mut Output, line: &str) -> bool {
    let words: Vec<&str> = line.split_ascii_whitespace().take(64).collect();
    let [name, state @ ("UP" | "DOWN" | "UNKNOWN" | "LOWERLAYERDOWN" | "DORMANT"), rest @ ..] = &words[..] else {
        return false;
    };
    let (name, parent) = name.split_once('@').map_or((*name, None), |(name, parent)| (name, Some(parent)));
    let mut items = vec![Item::Up(!state.ends_with("DOWN"))];
    items.extend(parent.map(|parent| Item::Parent(parent.into())));
    items.extend(rest.first().and_then(|mac| Mac::parse(mac)).map(Item::Mac));
    items.extend(rest.iter().filter_map(|word| address(Address::parse(word))));
    let understood = 2 + rest.iter().take_while(|word| Address::parse(word).is_some()).count();
    if let Some(subject) = in_short_list(name) {
        output.quote(&words[..understood].join(" ")).record(subject, items);
    }
    true
}

fn json_link(link: &Node<'_>, output: &mut Output) -> Option<()> {
    let (name, mtu) = (link.text("ifname").filter(|_| link.key.is_empty())?, link.text("mtu")?.parse().ok()?);
    let has = |flag: &str| json::list(link, "flags").iter().any(|own| own.value.as_deref() == Some(flag));
    let kind = link.get("linkinfo").and_then(|info| info.text("info_kind"));
    let data = link.get("linkinfo").and_then(|info| info.get("info_data"));
    let vlan = data.filter(|_| kind == Some("vlan"));
    let entries = vlan.into_iter().flat_map(|vlan| json::list(vlan, "egress_qos"));
    let items = [
        Some(Item::Mtu(Some(Mtu(mtu)))),
        Some(Item::Up(has("UP") && !has("NO-CARRIER"))),
        link.text("permaddr").or(link.text("address")).and_then(Mac::parse).map(Item::Mac),
        link.text("link").map(|parent| Item::Parent(parent.into())),
        link.text("master").map(|name| master(name, has("SLAVE"))),
        (has("MASTER") && has("NOARP")).then_some(Item::Vrf),
        (kind == Some("bridge")).then_some(Item::Bridge),
        data.filter(|_| kind == Some("bond")).and_then(|bond| bond_mode(bond.text("mode")?)),
        link.text("parentdev").and_then(Subject::pci).map(Item::SameAs),
        (has("LOOPBACK") || has("MASTER") || kind.is_some_and(|kind| kind != "vlan")).then_some(Item::Virtual),
        vlan.and_then(|vlan| VlanId::new(vlan.text("id")?.parse().ok()?)).map(Item::Vlan),
        (kind == Some("vlan"))
            .then(|| egress_map(entries.filter_map(|entry| entry.text("from").zip(entry.text("to"))))),
    ];
    let addresses = json::list(link, "addr_info")
        .iter()
        .filter_map(|found| address(Address::parse(&format!("{}/{}", found.text("local")?, found.text("prefixlen")?))));
    let row = Row::new(&format!("\"ifname\": \"{name}\", \"mtu\": {mtu}")).select(Subject::netdev(name));
    output.apply(link.get("ifname")?.line, &row.items(items.into_iter().flatten()).items(addresses));
    for entry in json::list(link, "vfinfo_list") {
        let Some(index) = entry.text("vf").and_then(|index| index.parse().ok()) else { continue };
        let tag = json::list(entry, "vlan_list").first().unwrap_or(entry);
        let mac = entry.text("address").or(entry.text("mac"));
        let (items, shown) = vf(VfId::Index(index), mac, tag.text("vlan").or(Some("0")), tag.text("qos"));
        output.apply(tag.get("vlan").unwrap_or(entry).line, &Row::new(&shown).items(items));
    }
    Some(())
}

fn parse_command(call: &mut Call<'_>, arguments: &[&str]) {
    if arguments.iter().any(|word| word.trim_start_matches('-').starts_with("br") && word.starts_with('-')) {
        call.meaning.scanner = Some(Rc::new(brief));
    }
    let words: Vec<&str> = arguments.iter().copied().skip_while(|word| word.starts_with('-')).collect();
    if let Some(object) = words.first() {
        let is = |objects: &[&str]| objects.iter().any(|own| abbreviates(object, own));
        let only_shows = words.get(1).is_none_or(|verb| matches!(*verb, "show" | "sh" | "list" | "ls" | "get"));
        let is_routing = is(&["route", "rule", "neighbour", "neighbor"]);
        if only_shows && (is_routing || is(&["address", "link", "netns", "maddress", "vrf"])) {
            call.account(Handling::Harmless);
        } else if is_routing {
            call.account(Handling::OutOfScope);
        }
    }
    let [object, verb, rest @ ..] = &words[..] else { return };
    let device = after(rest, "dev").or(after(rest, "name"));
    if abbreviates(object, "address") && matches!(*verb, "a" | "add" | "replace") {
        if let (Some(device), Some(address)) = (device, rest.iter().find_map(|word| Address::parse(word))) {
            call.set(
                Subject::netdev(device),
                [Item::Address(address)],
                &format!("ip addr add {address} dev {}", quotable(device)),
            );
        }
    } else if abbreviates(object, "link") && matches!(*verb, "set" | "add") {
        let mut parts = rest.split(|word| *word == "vf");
        let rest = parts.next().unwrap_or_default();
        let positional = match rest {
            ["link" | "mtu", _, name, ..] | ["up" | "down", name, ..] | [name, ..] => Some(name),
            [] => None,
        };
        call.account_if(rest, &["alias", "txqueuelen", "txqlen", "promisc"], Handling::Harmless);
        call.account_if(rest, &["address", "arp", "multicast", "ingress-qos-map", "ingress"], Handling::OutOfScope);
        call.account_if(rest, &["master", "nomaster", "netns", "vrf", "xdp", "group", "protodown"], Handling::Unknown);
        if *verb == "set" {
            call.account_if(rest, &["name"], Handling::Unknown);
        }
        let name = device.or(positional.copied()).unwrap_or_default();
        set_link(call, name, rest);
        for words in parts {
            set_vf(call, name, words);
        }
    }
}

/// `words` follow the keyword `vf`.
fn set_vf(call: &mut Call<'_>, pf: &str, words: &[&str]) {
    // A VF's `trust` is a privilege, and has nothing to do with the NIC's trust state.
    call.account_if(words, &["spoofchk", "trust", "query_rss", "state"], Handling::Harmless);
    call.account_if(words, &["rate", "min_tx_rate", "max_tx_rate", "node_guid", "port_guid"], Handling::OutOfScope);
    call.account_if(words, &["disable", "802.1ad", "802.1AD"], Handling::Unknown);
    let (mac, vlan) = (after(words, "mac"), after(words, "vlan"));
    if mac.or(vlan).is_some() {
        let index = words.first().and_then(|index| index.parse().ok());
        let (items, shown) = vf(index.map_or(VfId::Pool("VFs".into()), VfId::Index), mac, vlan, after(words, "qos"));
        call.set(Subject::netdev(pf), items, &format!("ip link set dev {} {shown}", quotable(pf)));
    }
}

/// The settings that `ip link` and `ifconfig` share.
pub fn set_link(call: &mut Call<'_>, name: &str, words: &[&str]) {
    let subject = Subject::netdev(name);
    let name = if subject == Subject::Unnamed { "…" } else { name };
    if let Some(mtu) = after(words, "mtu") {
        let mtu = mtu.parse().ok().map(Mtu);
        call.set(
            subject,
            [Item::Mtu(mtu)],
            &format!("ip link set dev {name} mtu {}", mtu.map_or("…".to_owned(), |mtu| mtu.to_string())),
        );
    }
    if let Some(state) = words.iter().rfind(|word| matches!(**word, "up" | "down")).filter(|_| call.is_change) {
        call.set(subject, [Item::Up(*state == "up")], &format!("ip link set dev {name} {state}"));
    }
    if subject == Subject::Unnamed {
        return;
    }
    if let (Some(parent), Some(vlan)) =
        (after(words, "link"), after(words, "id").and_then(|id| VlanId::new(id.parse().ok()?)))
    {
        let items = [Item::Parent(parent.into()), Item::Vlan(vlan), Item::EgressMap([0; 8])];
        call.set(subject, items, &format!("ip link add {name} type vlan id {vlan}"));
    }
    if let Some(position) = words.iter().position(|word| word.starts_with("egress")) {
        let pairs = words[position + 1..].iter().take_while(|word| word.contains(':') || is_placeholder(word));
        let shown: String = pairs.clone().map(|pair| format!(" {}", quotable(pair))).collect();
        let entries =
            pairs.map(|pair| pair.split_once(':').map_or(Item::EgressEntry(None), |(from, to)| egress_entry(from, to)));
        call.set(subject, entries, &format!("ip link set {name} type vlan egress-qos-map{shown}"));
    }
    if let Some(master) = after(words, "master").filter(|master| master.contains("bond") && is_safe_name(master)) {
        call.set(subject, [Item::Master(master.into())], &format!("ip link set dev {name} master {master}"));
    }
    if after(words, "type").is_some_and(|kind| kind != "vlan" && !kind.ends_with("_slave")) {
        call.set(subject, [Item::Virtual], &format!("ip link add {name}"));
    }
    if let Some(mode) = after(words, "mode").filter(|_| after(words, "type") == Some("bond"))
        && let Some(item) = bond_mode(mode)
    {
        call.set(subject, [item], &format!("ip link set {name} type bond mode {mode}"));
    }
}

pub fn egress_entry(from: &str, to: &str) -> Item {
    Item::EgressEntry(from.parse().ok().zip(to.parse().ok().filter(|to| *to < 8)))
}
