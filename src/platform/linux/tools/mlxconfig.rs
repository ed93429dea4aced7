//! `mlxconfig` and `mstconfig`, which dump and set a ConnectX's firmware parameters.

use super::*;

pub const TOOL: Tool = Tool {
    programs: &["mlxconfig", "mstconfig"],
    parse_command,
    first_words: &["Device", "PCI", "Configurations", "*", "*RO", "RO"],
    has_shape: |word, _| is_parameter(word),
    parse_output,
    parse_json: Some(parse_json),
};

grammar!("../grammars/linux/mlxconfig.pest");

/// Whether each column of the dump is `Current`.
#[derive(Clone, Default)]
struct Columns(Vec<bool>);

/// The starts of the parameter names that bear on RoCE.
const RELEVANT: [&str; 15] = [
    "ROCE_",
    "LINK_TYPE_",
    "CNP_",
    "LLDP_NB_",
    "DCBX_",
    "QOS_TRUST_",
    "NUM_OF_TC_",
    "NUM_OF_PFC_",
    "RPG_",
    "DCE_TCP_",
    "CLAMP_TGT_",
    "MIN_TIME_BETWEEN_CNPS",
    "MULTIPATH_DSCP",
    "RDMA_SELECTIVE_",
    "USER_PROGRAMMABLE_CC",
];

pub fn is_relevant(name: &str) -> bool {
    RELEVANT.iter().any(|start| name.starts_with(start))
}

fn is_parameter(word: &str) -> bool {
    word.len() > 5
        && word.contains('_')
        && word.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}

fn parse_output(line: &str) -> Option<Row> {
    let pair = parse_row(line)?;
    // Real rows are padded to columns that are wider than a terminal.
    let row = Row::new(&pair.as_str().split_ascii_whitespace().collect::<Vec<_>>().join("  "));
    Some(match pair.as_rule() {
        Rule::block => row.then(|output| {
            *output.selected() = None;
            output.remember(Columns::default());
        }),
        Rule::device => row.select(Subject::guess(pair.text(Rule::path)?)),
        Rule::titles => {
            let columns = Columns(pair.children(Rule::title).map(|title| title.as_str() == "Current").collect());
            row.then(move |output| {
                output.remember(columns.clone());
                if !columns.0.is_empty() || output.subject() != Subject::Unnamed {
                    output.record(output.subject(), [Item::Exists]);
                }
            })
        }
        _ if !is_relevant(pair.text(Rule::name)?) => row,
        _ => {
            let values: Vec<_> =
                pair.children(Rule::value).map(|value| parse_number(value.text(Rule::number)?)).collect();
            let has_device_default = pair.children(Rule::value).any(|value| value.as_str().contains("DEVICE_DEFAULT"));
            let parameter = FirmwareRow::new(pair.text(Rule::name)?, values.last().copied().flatten());
            row.then(move |output| {
                let current = current(&values, &output.recall().unwrap_or_default());
                let row = Item::Firmware(FirmwareRow { current, has_device_default, ..parameter });
                let tool = output.command.runs_mstconfig.then_some(Item::Mstconfig);
                output.record(output.subject(), [row].into_iter().chain(tool));
            })
        }
    })
}

/// Where the titles were filtered out, the last value is Next Boot and three values come from `-e`.
fn current(values: &[Option<u64>], Columns(columns): &Columns) -> Option<u64> {
    match columns.iter().position(|is_current| *is_current) {
        Some(position) if columns.len() == values.len() && values.len() > 1 => values[position],
        _ if columns.len() != values.len() && values.len() == 3 => values[1],
        _ => None,
    }
}

fn parse_json(dumps: &Node<'_>, output: &mut Output) -> bool {
    for dump in json::sorted_members(dumps) {
        let subject = dump.text("device").map_or(Subject::Unnamed, Subject::guess);
        let parameters = dump.get("tlv_configuration").into_iter().flat_map(json::sorted_members);
        for parameter in parameters.filter(|parameter| is_relevant(&parameter.key)) {
            let name = Text::new(&parameter.key);
            let [current, next] = ["current_value", "next_value"].map(|key| typed_value(parameter.text(key)?));
            let shown =
                current.into_iter().chain(next).fold(name.to_string(), |shown, value| format!("{shown}  {value}"));
            let item = Item::Firmware(FirmwareRow { current, ..FirmwareRow::new(&name, next) });
            output.apply(parameter.line, &Row::new(&shown).select(subject).items([item]));
        }
    }
    dumps.children.iter().any(|dump| dump.get("tlv_configuration").is_some())
}

fn parse_command(call: &mut Call<'_>, arguments: &[&str]) {
    let options = Options::parse(arguments, &[("dev", 'd', true), ("device", ' ', true)]);
    if options.positional.first().is_some_and(|verb| matches!(*verb, "q" | "query" | "i" | "show_confs")) {
        call.account(Handling::Harmless);
    }
    let Some(subject) = options.get("dev").or(options.get("device")).map(Subject::guess) else { return };
    let program = call.command.program();
    (call.meaning.subject, call.meaning.runs_mstconfig) = (Some(subject), program == "mstconfig");
    let assignments = options
        .positional
        .iter()
        .skip_while(|word| !matches!(**word, "s" | "set"))
        .filter_map(|word| word.split_once('='));
    for (name, value) in assignments {
        if !is_parameter(name) || !is_relevant(name) {
            call.account(if is_parameter(name) { Handling::OutOfScope } else { Handling::Unknown });
        } else if let Some(next) = typed_value(value) {
            let row = FirmwareRow::new(name, Some(next));
            let tool = call.meaning.runs_mstconfig.then_some(Item::Mstconfig);
            call.set(subject, [Item::Firmware(row)].into_iter().chain(tool), &format!("{program} set {name}={next}"));
        } else {
            call.account(Handling::Unknown);
        }
    }
}

/// A value as `set` takes it: a number, or a label of one of the parameters that the checks read.
pub fn typed_value(value: &str) -> Option<u64> {
    match value.to_ascii_uppercase().as_str() {
        "FALSE" | "OFF" | "DEVICE_DEFAULT" => Some(0),
        "TRUE" | "IB" | "ROCE_DISABLE" | "MANDATORY" => Some(1),
        "ETH" | "ROCE_ENABLE" | "ALL" => Some(2),
        _ => parse_number(value.rsplit('(').next()?.trim_end_matches(')')),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(titles: &str, line: &str) -> (Option<u64>, Option<u64>) {
        let items = items_in(&format!("Configurations: {titles}\n{line}"));
        let Some(Item::Firmware(row)) = items.last() else { panic!("{line}") };
        (row.current, row.next)
    }

    #[test]
    fn every_column_layout_finds_current_and_next_boot() {
        assert_eq!(read("Next Boot", "ROCE_CONTROL ROCE_DISABLE(1)"), (None, Some(1)));
        assert_eq!(read("Default Current Next Boot", "*RO CNP_DSCP_P1 48 4 46"), (Some(4), Some(46)));
        assert_eq!(read("Default Next Boot", "* CNP_DSCP_P1 48 46"), (None, Some(46)));
        assert_eq!(read("Current Next Boot", "CNP_DSCP_P1 48 46"), (Some(48), Some(46)));
        assert_eq!(read("Next Boot New", "LINK_TYPE_P1 IB(1) ETH(2)"), (None, Some(2)));
        assert_eq!(read("", "ROCE_CONTROL ROCE_ENABLE(2) DEVICE_DEFAULT(0) ROCE_ENABLE(2)"), (Some(0), Some(2)));
        assert_eq!(read("", "LLDP_NB_DCBX_P1 False(0) ==> Change to True(1)"), (None, Some(0)));
    }
}
