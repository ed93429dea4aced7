//! The ports that an interface range names.

use super::statement::intern;
use crate::base::error::{Error, Result};
use crate::model::{MAX_PORTS, TOO_MANY_PORTS};
use crate::syntax::tree::Place;

/// What `*` stands for.
const LAST_PORT: u16 = 47;
const LAST_CHANNEL: u16 = 3;

/// `et-0/0/1:2` as `et-` and its numbers, each as written.
fn fields(name: &str) -> Option<(&str, Vec<&str>)> {
    let (kind, numbers) = name.split_at(name.find('-')? + 1);
    Some((kind, numbers.split(['/', ':']).collect::<Vec<_>>())).filter(|(_, fields)| matches!(fields.len(), 3 | 4))
}

fn choices(field: &str) -> Option<Vec<(u16, u16)>> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        first.trim().parse().ok().zip(last.trim().parse().ok())
    };
    if field == "*" {
        Some(vec![(0, LAST_PORT)])
    } else {
        field.trim_matches(['[', ']']).split(',').map(range).collect()
    }
}

/// `None` if there are too many.
fn combinations(fields: &[Vec<(u16, u16)>]) -> Option<Vec<Vec<u16>>> {
    fields.iter().try_fold(vec![Vec::new()], |starts, ranges| {
        let numbers = || ranges.iter().flat_map(|(first, last)| *first..=*last);
        let longer = starts.iter().flat_map(|start| numbers().map(move |number| [&start[..], &[number]].concat()));
        Some(longer.take(MAX_PORTS + 1).collect::<Vec<_>>()).filter(|all| all.len() <= MAX_PORTS)
    })
}

/// The kind of port, the choices for each number, and the first and last port.
type Selection<'n> = (&'n str, Vec<Vec<(u16, u16)>>, Option<[Vec<u16>; 2]>);

fn listed(name: &str) -> Option<Selection<'_>> {
    let (kind, fields) = fields(name)?;
    Some((kind, fields.into_iter().map(choices).collect::<Option<_>>()?, None))
}

fn spanned<'n>(first: &'n str, last: &str) -> Option<Selection<'n>> {
    let numbers = |name| fields(name)?.1.iter().map(|field| field.parse().ok()).collect::<Option<Vec<u16>>>();
    let (low, high) = (numbers(first)?, numbers(last)?);
    let choice = |(position, (from, to)): (usize, (&u16, &u16))| match position {
        _ if low[..position] == high[..position] => vec![(*from, *to)],
        1 => vec![(0, *from.max(to))],
        2 => vec![(0, LAST_PORT.max(*from).max(*to))],
        _ => vec![(0, LAST_CHANNEL.max(*from).max(*to))],
    };
    let choices = low.iter().zip(&high).enumerate().map(choice).collect();
    Some((fields(first)?.0, choices, Some([low, high])))
}

pub fn members(range: Place<'_>) -> Result<Vec<&'static str>> {
    let spans = range.child("member-range").entries();
    let spans =
        spans.map(|(first, own)| (first, own, own.child("to").word().and_then(|(last, _)| spanned(first, last))));
    let mut names = Vec::new();
    for (name, place, selection) in
        range.child("member").entries().map(|(name, own)| (name, own, listed(name))).chain(spans)
    {
        let at = place.line().unwrap_or_default();
        let Some((kind, choices, ends)) = selection else {
            if name.contains(['[', '*']) || place.child("to").exists() {
                return Err(Error::on_line(at.path, at.line, "the members of this interface range cannot be read"));
            }
            names.push(name);
            continue;
        };
        let all = combinations(&choices).filter(|all| names.len() + all.len() <= MAX_PORTS);
        let all = all.ok_or_else(|| Error::on_line(at.path, at.line, TOO_MANY_PORTS))?;
        for own in all.iter().filter(|own| ends.as_ref().is_none_or(|[low, high]| (low..=high).contains(own))) {
            let parts = own.iter().zip(["", "/", "/", ":"]).map(|(number, mark)| format!("{mark}{number}"));
            names.push(intern(&format!("{kind}{}", parts.collect::<String>())));
        }
    }
    Ok(names)
}
