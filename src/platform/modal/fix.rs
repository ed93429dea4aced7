//! Lays out fixes as blocks to paste.

pub fn block(header: String, lines: &[&str]) -> Option<Vec<String>> {
    Some([header].into_iter().chain(lines.iter().map(|line| format!("  {line}"))).collect())
}

/// Drops repeated blocks, and folds neighbouring ports that get the same lines into a range.
pub fn join_commands<'a>(fixes: impl Iterator<Item = &'a [String]>) -> Vec<String> {
    let numbered = |header: &'a str| {
        let stem = header.trim_end_matches(|digit: char| digit.is_ascii_digit());
        let is_port = stem.starts_with("interface Ethernet") && !stem.ends_with('.');
        Some((stem, header[stem.len()..].parse::<u64>().ok().filter(|_| is_port)?))
    };
    let mut seen = rustc_hash::FxHashSet::default();
    let blocks =
        fixes.flat_map(|fix| fix.chunk_by(|_, next| next.starts_with(' '))).filter(|block| seen.insert(*block));
    // Each block, with the last port number of its range.
    let mut joined: Vec<(&[String], Option<u64>)> = Vec::new();
    for block in blocks {
        let follows = |(earlier, last): &&mut (&'a [String], Option<u64>)| {
            let ends = numbered(&earlier[0]).zip(numbered(&block[0]));
            earlier[1..] == block[1..]
                && ends.is_some_and(|((stem, first), next)| next == (stem, last.unwrap_or(first).saturating_add(1)))
        };
        match joined.last_mut().filter(follows) {
            Some((_, last)) => *last = numbered(&block[0]).map(|(_, number)| number),
            None => joined.push((block, None)),
        }
    }
    let lines = |(block, last): (&'a [String], Option<u64>)| {
        let header = last.map_or_else(|| block[0].clone(), |last| format!("{}-{last}", block[0]));
        [header].into_iter().chain(block[1..].iter().cloned())
    };
    joined.into_iter().flat_map(lines).collect()
}
