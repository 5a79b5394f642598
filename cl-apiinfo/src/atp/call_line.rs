//! A line of the API section: `<result> = <function> ( <argument>;<argument> )`.

use std::ops::Range;

use super::fields::{Mismatch, decimal, number, text_of};
use super::file::Text;
use super::lines::Lines;
use crate::arguments::Slot;
use crate::function::{Param, Returns};
use crate::{Arguments, Function, Handle, Result, Status, spelling};

const SUCCESS: &[u8] = b"CL_SUCCESS";

/// What a line says, apart from its arguments.
#[derive(Default)]
pub(super) struct CallLine {
    pub status: Option<Status>,
    pub returned: Option<Handle>,
    /// Where the comment is in the arguments' text.
    pub comment: Option<Range<usize>>,
    pub consecutive_calls: u64,
}

/// Takes in the following lines while the current one ends within build options, which are not escaped.
#[inline(always)]
pub(super) fn complete(lines: &mut Lines, text: &mut dyn Text) -> Result<()> {
    if lines.padded().trim_ascii_end().ends_with(b" )") { Ok(()) } else { take_options(lines, text) }
}

#[cold]
fn take_options(lines: &mut Lines, text: &mut dyn Text) -> Result<()> {
    let mut quotes = memchr::memchr_iter(b'"', lines.padded()).count();
    let builds = memchr::memmem::find(lines.padded(), b"Program (").is_some();
    while builds && quotes % 2 == 1 {
        let taken = lines.padded().len();
        if !lines.take_line(text)? || lines.padded().trim_ascii_end().ends_with(b" )") {
            break;
        }
        quotes += memchr::memchr_iter(b'"', &lines.padded()[taken..]).count();
    }
    Ok(())
}

/// Splits a line into its result, its function's name and its arguments. `name` is the likely name.
#[inline]
pub(super) fn split<'a>(line: &'a [u8], name: &'a [u8]) -> Result<[&'a [u8]; 3], Mismatch<'a>> {
    let mismatch =
        || Mismatch { expected: "a call, as `<result> = <function> ( <arguments> )`", found: line };
    let inner = line.trim_ascii().strip_suffix(b")").ok_or_else(mismatch)?;
    // The usual spelling needs no search.
    let (result, rest) = inner.split_at_checked(SUCCESS.len()).unwrap_or_default();
    if result == SUCCESS
        && let Some(list) =
            rest.strip_prefix(b" = ").and_then(|rest| rest.strip_prefix(name)?.strip_prefix(b" ("))
    {
        return Ok([result, name, list.trim_ascii()]);
    }
    let open = memchr::memchr(b'(', inner).ok_or_else(mismatch)?;
    let equals = inner[..open].iter().position(|&byte| byte == b'=').ok_or_else(mismatch)?;
    Ok([&inner[..equals], &inner[equals + 1..open], &inner[open + 1..]].map(<[u8]>::trim_ascii))
}

/// Reads the result and the arguments that [`split`] found. No spelling of an argument is an error.
#[inline]
pub(super) fn parse(function: Function, result: &[u8], list: &[u8], arguments: &mut Arguments) -> CallLine {
    let mut line = CallLine { consecutive_calls: 1, ..CallLine::default() };
    arguments.clear();
    arguments.text.push_str(&text_of(list));
    if list.ends_with(b"*/") || (function.position(Param::Text).is_some() && list.contains(&b'*')) {
        line.comment = move_comment_to_end(&mut arguments.text);
    }
    let spelled = line.comment.as_ref().map_or(arguments.text.len(), |comment| comment.start);
    let polls = decimal(&arguments.text.as_bytes()[spelled..]);
    if let Some((count, b" consecutive calls")) = polls {
        line.consecutive_calls = count;
    }
    arguments.spelled = Some(spelled);
    read_arguments(function.params(), arguments, spelled);

    let pointer = result.starts_with(b"0x") || result == b"NULL";
    if function.returns() == Returns::Status && !pointer {
        line.status = status(result);
    } else {
        line.returned = whole_number(result).map(Handle);
        let stored =
            function.position(Param::StatusOut).and_then(|index| arguments.get(index).list()?.first());
        line.status = stored.map(|&status| Status(status as i32));
    }
    line
}

#[inline]
fn status(word: &[u8]) -> Option<Status> {
    if word == SUCCESS {
        return Some(Status::SUCCESS);
    }
    let named = || Status::from_name(str::from_utf8(word).ok()?);
    // An error that this crate has no number for is still an error.
    let unlisted = word.starts_with(b"CL_").then_some(Status::UNLISTED);
    whole_number(word).map(|value| Status(value as i32)).or_else(named).or(unlisted)
}

fn whole_number(word: &[u8]) -> Option<u64> {
    number(word).and_then(|(value, rest)| rest.is_empty().then_some(value))
}

/// Cuts the comment out of the list and appends its words. It follows the last argument or the options.
#[cold]
fn move_comment_to_end(text: &mut String) -> Option<Range<usize>> {
    let close = text.rfind("*/").filter(|&close| !text[close..].contains('"'))?;
    let follows_value = |&open: &usize| {
        let before = text[..open].trim_end();
        before.ends_with(['"', ']']) || !before.contains('"')
    };
    let open = text[..close].match_indices("/*").map(|(open, _)| open).find(follows_value)?;
    let comment = text[open + 2..close].trim().to_owned();
    text.replace_range(text[..open].trim_end().len()..close + 2, "");
    text.push_str(&comment);
    Some(text.len() - comment.len()..text.len())
}

/// Fills the slots from the first `length` bytes of the arguments' text.
#[inline]
fn read_arguments(params: &[Param], arguments: &mut Arguments, length: usize) {
    let Arguments { slots, numbers, text, .. } = arguments;
    let text = &text.as_bytes()[..length];
    let mut start = 0;
    while start < text.len() {
        let rest = &text[start..];
        if let Some((value, after @ ([] | [b';', ..]))) = number(rest) {
            slots.push(Slot::Number(value));
            start += rest.len() - after.len() + 1;
        } else {
            let param = params.get(slots.len()).copied().unwrap_or(Param::Pointer);
            let length = argument_length(rest, slots.len() < params.len());
            slots.push(read_argument(param, &rest[..length], start, numbers));
            start += length + 1;
        }
    }
}

/// The length of the argument that `text` starts with. `listed` says that the table has its function.
#[inline]
fn argument_length(text: &[u8], listed: bool) -> usize {
    let next =
        |from: usize| text[from..].iter().position(|&byte| byte == b';').map_or(text.len(), |at| from + at);
    if !(text.starts_with(b"\"") || text.starts_with(b"[\"")) {
        return next(0);
    }
    // A string may hold anything, but no function of the table has two, so it runs to the last quote.
    if listed {
        return next(memchr::memrchr(b'"', text).unwrap_or(0));
    }
    let closes = |pair: &[u8]| pair == b"\";" || pair == b"\"]";
    next(text.windows(2).skip(1).position(closes).map_or(text.len(), |at| at + 1))
}

/// Reads an argument that is no plain number, and stands at `start` in the text.
#[inline]
fn read_argument(param: Param, word: &[u8], start: usize, numbers: &mut Vec<u64>) -> Slot {
    let symbol = Slot::Symbol(start..start + word.len());
    match word {
        b"?" => Slot::Unknown,
        [b'"', .., b'"'] => Slot::Text(start + 1..start + word.len() - 1),
        [b'[', b'{', items @ .., b'}', b']'] | [b'[', items @ .., b']'] | [b'{', items @ .., b'}'] => {
            let first = numbers.len();
            if read_list(param, items, numbers).is_some() { Slot::List(first..numbers.len()) } else { symbol }
        }
        _ => value(param, word).map_or(symbol, Slot::Number),
    }
}

#[inline]
fn read_list(param: Param, mut items: &[u8], numbers: &mut Vec<u64>) -> Option<()> {
    while !items.is_empty() {
        let (item, rest) = match number(items) {
            Some(found @ (_, [] | [b',', ..])) => found,
            _ => {
                let (word, rest) =
                    items.split_at(items.iter().position(|&byte| byte == b',').unwrap_or(items.len()));
                (value(param, word)?, rest)
            }
        };
        numbers.push(item);
        items = rest.get(1..).unwrap_or_default();
    }
    Some(())
}

/// The value of a name, or of names and numbers joined by `|`.
fn value(param: Param, word: &[u8]) -> Option<u64> {
    if param == Param::StatusOut {
        return status(word).map(|status| i64::from(status.0) as u64);
    }
    let flags = if param == Param::QueueProperties { spelling::names(Param::QueueFlags) } else { &[] };
    word.split(|&byte| byte == b'|').map(<[u8]>::trim_ascii).try_fold(0, |bits, part| {
        let named = spelling::names(param).iter().chain(flags).find(|named| named.0.as_bytes() == part);
        Some(bits | named.map(|named| named.1).or_else(|| whole_number(part))?)
    })
}
