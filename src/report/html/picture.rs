//! Draws a folded site as SVG, one row for each tier.

use std::collections::BTreeSet;

use super::escape;
use super::fold::{Folded, Group, Tier};
use super::labels::{Point, Room, badge, lines};
use crate::base::Order;
use crate::lint::Verdict;
use crate::model::fold_hosts;
use crate::report::contents::LinkSummary;
use crate::report::words::{self, count};

const WIDTH: usize = 1000;
const MARGIN: usize = 88;
const BOX_WIDTH: usize = 140;
const LINE_HEIGHT: usize = 16;
/// How far the box behind a stack shows.
const STACK: usize = 4;
const TOP: usize = 12;
/// How far a link within one tier curves above it.
const ARC: usize = 48;
/// More would hide each other.
const MOST_THICK_LINES: usize = 12;
/// Where a badge may sit, in 32nds of its line. The middle comes late, because the lines of a full mesh cross there.
const SPOTS: [usize; 23] = [12, 20, 24, 8, 16, 10, 22, 14, 18, 6, 26, 11, 21, 13, 19, 9, 23, 15, 17, 7, 25, 5, 27];

/// A sign for each verdict that needs attention, so that colour is never the only mark.
pub fn sign(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Broken => "×",
        Verdict::Unverified => "?",
        Verdict::Lossy | Verdict::Lossless | Verdict::NoRoce => "",
    }
}

/// A finding can hide later ones, so a single link or device is never called lossless.
fn state(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Broken => "broken",
        Verdict::Unverified => "unverified",
        Verdict::Lossy => "no flow control",
        Verdict::Lossless => "no fault found",
        Verdict::NoRoce => "no RoCE",
    }
}

fn tier_name(tier: Tier) -> String {
    match tier {
        0 => "Hosts".to_owned(),
        1 => "Edge".to_owned(),
        _ => format!("Tier {tier}"),
    }
}

/// The heights that a site's names and links need.
#[derive(Clone, Copy)]
struct Rows {
    top: usize,
    box_height: usize,
    /// From one row's top to the next one's.
    step: usize,
}

impl Rows {
    fn new(folded: &Folded<'_>, tiers: &[Tier]) -> Self {
        let from = |tier: &Tier| folded.bundles.keys().filter(|[low, _]| folded.groups[*low].tier == *tier).count();
        let lines = folded.groups.iter().map(|group| captions(group).concat().len()).max().unwrap_or(0);
        let box_height = (lines + 1) * LINE_HEIGHT;
        let gap = (40 + 6 * tiers.iter().map(from).max().unwrap_or(0)).clamp(88, 256);
        let has_top_arc = tiers.first().is_some_and(|tier| from(tier) > 0);
        Self { top: if has_top_arc { TOP + ARC } else { TOP }, box_height, step: box_height + gap }
    }
}

/// Rows are placed from the edge outwards, each box near the placed boxes that it is linked to.
/// A box's point is the middle of its top side.
fn place(folded: &Folded<'_>, tiers: &[Tier], Rows { top, step, .. }: Rows) -> Vec<Point> {
    let mut points: Vec<Option<Point>> = vec![None; folded.groups.len()];
    let mut rows: Vec<(usize, Tier)> = tiers.iter().copied().enumerate().collect();
    rows.order_by_key(|(_, tier)| tier.abs_diff(1));
    for (row, tier) in rows {
        let mut members: Vec<usize> = (0..points.len()).filter(|group| folded.groups[*group].tier == tier).collect();
        members.order_by_cached_key(|group| {
            let linked = folded.bundles.keys().filter(|pair| pair.contains(group)).flatten();
            let columns: Vec<usize> = linked.filter_map(|far| Some(points[*far]?.x)).collect();
            columns.iter().sum::<usize>().checked_div(columns.len()).unwrap_or(WIDTH)
        });
        for (column, group) in members.iter().enumerate() {
            let x = MARGIN + (WIDTH - MARGIN) * (2 * column + 1) / (2 * members.len());
            points[*group] = Some(Point { x, y: top + row * step });
        }
    }
    points.into_iter().map(Option::unwrap_or_default).collect()
}

/// A link's path, and the spots on it for a badge. A link within one tier is an arc above it.
fn line(low: Point, high: Point, box_height: usize) -> (String, Vec<Point>) {
    let between = |from: usize, to: usize, part: usize| (from * (32 - part) + to * part) / 32;
    if low.y != high.y {
        let bottom = high.y + box_height;
        let along = |part| Point { x: between(low.x, high.x, part), y: between(low.y, bottom, part) };
        return (format!("M{} {}L{} {bottom}", low.x, low.y, high.x), SPOTS.map(along).to_vec());
    }
    let (left, right, y) = (low.x.min(high.x), low.x.max(high.x), low.y);
    let (left, right) = if left == right { (left + 20, right + 60) } else { (left + 40, right - 40) };
    let control = y.saturating_sub(ARC * 4 / 3);
    let along = |part| Point {
        x: between(left, right, part),
        y: between(between(y, control, part), between(control, y, part), part),
    };
    (
        format!("M{left} {y}Q{} {control} {right} {y}", left.midpoint(right)),
        [16].into_iter().chain(SPOTS).map(along).collect(),
    )
}

/// The line, and its badge, which is drawn above all lines. Short of room, the badge shrinks to its sign or is left
/// out: the line's style and tooltip still tell.
fn bundle(links: &[&LinkSummary], (path, spots): (String, Vec<Point>), room: &mut Room) -> Option<(String, String)> {
    let verdict = links.first()?.verdict;
    let worst = &links[..links.partition_point(|link| link.verdict == verdict)];
    let names: Vec<String> = worst.iter().map(|link| format!("{} to {}", link.a, link.b)).collect();
    let title = escape(&format!("{}: {}", state(verdict), words::list(&names)));
    let amount = match links.len() {
        1 => String::new(),
        all if worst.len() < all && !sign(verdict).is_empty() => format!("{} of {all}", worst.len()),
        all => count(all, "link"),
    };
    let text = format!("{} {amount}", sign(verdict));
    let badge = [text.trim(), sign(verdict)]
        .into_iter()
        .filter(|text| !text.is_empty())
        .find_map(|text| room.place(verdict, text, &spots));
    Some((
        format!("<path class=\"link {verdict}\" d=\"{path}\"><title>{title}</title></path>\n"),
        badge.unwrap_or_default(),
    ))
}

/// The lines of a box's name, and of the note below it. A stack's ranges may take no more lines than its first name.
fn captions(Group { tier, verdict, names }: &Group) -> [Vec<String>; 2] {
    if let [only] = names[..] {
        return [lines(&only), lines(state(*verdict))];
    }
    let ranges = lines(&fold_hosts(names.iter().copied()).join(", "));
    let first = lines(&format!("{}, …", names.first().copied().unwrap_or_default()));
    let is_whole = ranges.len() <= first.len() && !ranges.concat().contains('…');
    [vec![count(names.len(), if *tier == 0 { "host" } else { "switch" })], if is_whole { ranges } else { first }]
}

fn group(group: &Group, Point { x, y }: Point, height: usize, room: &mut Room) -> String {
    let (verdict, left, [name, note]) = (group.verdict, x - BOX_WIDTH / 2, captions(group));
    let rectangle = |shift: usize| {
        format!(r#"<rect x="{}" y="{}" width="{BOX_WIDTH}" height="{height}" rx="6"/>"#, left + shift, y + shift)
    };
    room.take(Point { x: x + STACK / 2, y: y + (height + STACK) / 2 }, BOX_WIDTH + STACK, height + STACK);
    let stack = if group.names.len() > 1 { rectangle(STACK) } else { String::new() };
    let mark = match sign(verdict) {
        "" => String::new(),
        sign => room.pin(verdict, sign, Point { x: left + 4, y: y - 2 }),
    };
    let first = y + (height - (name.len() + note.len()) * LINE_HEIGHT) / 2 + 13;
    let lines = name.iter().map(|line| (" class=\"name\"", line)).chain(note.iter().map(|line| ("", line))).enumerate();
    let text = lines.map(|(row, (class, line))| {
        format!("<text{class} x=\"{x}\" y=\"{}\">{}</text>", first + row * LINE_HEIGHT, escape(line))
    });
    format!(
        "<g class=\"device {verdict}\"><title>{}: {}</title>{stack}{}{}</g>{mark}\n",
        state(verdict),
        escape(&words::list(&group.names)),
        rectangle(0),
        text.collect::<String>()
    )
}

fn legend(folded: &Folded<'_>) -> String {
    let of_links = folded.bundles.values().filter_map(|links| Some(links.first()?.verdict));
    let verdicts: BTreeSet<Verdict> = of_links.chain(folded.groups.iter().map(|group| group.verdict)).collect();
    let key = |verdict: Verdict| {
        let mark = match sign(verdict) {
            "" => String::new(),
            sign => badge(verdict, sign, Point { x: 28, y: 11 }),
        };
        let line = format!(r#"<path class="link {verdict}" d="M0 11H56"/>"#);
        format!(r#"<span><svg width="56" height="22" aria-hidden="true">{line}{mark}</svg> {}</span>"#, state(verdict))
    };
    let is_folded = folded.groups.iter().any(|group| group.names.len() > 1);
    let note = if is_folded { "<span>A stack is a set of alike devices.</span>" } else { "" };
    verdicts.into_iter().map(key).collect::<String>() + note
}

pub fn figure(folded: &Folded<'_>) -> String {
    let tiers = Vec::from_iter(folded.groups.iter().map(|group| group.tier).collect::<BTreeSet<_>>().into_iter().rev());
    let rows = Rows::new(folded, &tiers);
    let (Rows { top, box_height, step }, points) = (rows, place(folded, &tiers, rows));
    let height = top + tiers.len().saturating_sub(1) * step + box_height + TOP;
    let broken =
        folded.bundles.values().filter(|links| links.first().is_some_and(|own| own.verdict == Verdict::Broken));
    let class = if broken.count() > MOST_THICK_LINES { " class=\"dense\"" } else { "" };
    let mut svg = format!(
        "<figure{class}><svg viewBox=\"0 0 {WIDTH} {height}\" role=\"img\" aria-label=\"The fabric by tier\">\n"
    );
    for (row, tier) in tiers.iter().enumerate() {
        svg += &format!(
            "<text class=\"tier\" x=\"4\" y=\"{}\">{}</text>\n",
            top + row * step + box_height / 2 + 5,
            tier_name(*tier)
        );
    }
    let mut room = Room::default();
    let boxes: String = folded
        .groups
        .iter()
        .zip(&points)
        .map(|(members, point)| group(members, *point, box_height, &mut room))
        .collect();
    // The worst links choose their badges' spots first, and are drawn last.
    let mut bundles = Vec::from_iter(&folded.bundles);
    bundles.order_by_key(|(_, links)| links.first().map(|link| link.verdict));
    let lines: Vec<_> = bundles
        .into_iter()
        .filter_map(|([low, high], links)| bundle(links, line(points[*low], points[*high], box_height), &mut room))
        .collect();
    svg.extend(lines.iter().rev().map(|(path, _)| path.as_str()));
    svg += &boxes;
    svg.extend(lines.iter().rev().map(|(_, badge)| badge.as_str()));
    format!("{svg}</svg>\n<figcaption>{}</figcaption></figure>\n", legend(folded))
}
