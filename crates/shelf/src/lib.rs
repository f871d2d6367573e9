//! Sets texts aside until they are needed, so that memory does not grow with the size of an input.
//!
//! A [`Shelf`] keeps its latest texts in memory and the rest in a temporary file. The file has no name, so no other user
//! can open it, and it is gone when the process ends, however it ends.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use probative_core::limits::MIB;
use probative_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A shelf that never holds more than this makes no file.
const BYTES_IN_MEMORY: usize = 4 * MIB;

/// Where a text lies on the shelf that it was put on.
#[derive(Debug, Clone, Copy)]
pub struct Slot {
    start: u64,
    length: usize,
}

#[derive(Debug, Default)]
pub struct Shelf {
    file: Option<Mutex<ShelfFile>>,
    bytes_in_file: u64,
    /// The bytes that follow those in the file.
    latest: Vec<u8>,
}

#[derive(Debug)]
struct ShelfFile {
    reader: BufReader<File>,
    /// The reader's position, with which a text that is in its buffer is reached without a call to the system.
    position: u64,
}

impl ShelfFile {
    fn new() -> io::Result<Self> {
        Ok(Self {
            reader: BufReader::new(tempfile::tempfile()?),
            position: 0,
        })
    }

    fn write_at(&mut self, start: u64, bytes: &[u8]) -> io::Result<()> {
        self.reader.seek(SeekFrom::Start(start))?;
        self.reader.get_mut().write_all(bytes)?;
        self.position = start + bytes.len() as u64;
        Ok(())
    }

    fn read(&mut self, slot: Slot) -> io::Result<Vec<u8>> {
        let distance = slot.start as i64 - self.position as i64;
        self.reader.seek_relative(distance)?;
        let mut bytes = vec![0; slot.length];
        self.reader.read_exact(&mut bytes)?;
        self.position = slot.start + slot.length as u64;
        Ok(bytes)
    }
}

/// Only the error's kind is told, since its text may hold a path of a server's.
fn failed(error: io::Error) -> Error {
    Error::unavailable(format!(
        "a temporary file could not be used: {}; make room in the temporary folder, or name another in TMPDIR",
        error.kind()
    ))
}

impl Shelf {
    pub fn put(&mut self, value: &impl Serialize) -> Result<Slot> {
        let before = self.latest.len();
        serde_json::to_writer(&mut self.latest, value)?;
        self.slot_since(before)
    }

    pub fn put_text(&mut self, text: &str) -> Result<Slot> {
        let before = self.latest.len();
        self.latest.extend_from_slice(text.as_bytes());
        self.slot_since(before)
    }

    fn slot_since(&mut self, before: usize) -> Result<Slot> {
        let slot = Slot {
            start: self.bytes_in_file + before as u64,
            length: self.latest.len() - before,
        };
        if self.latest.len() > BYTES_IN_MEMORY {
            self.move_latest_to_file().map_err(failed)?;
        }
        Ok(slot)
    }

    fn move_latest_to_file(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(Mutex::new(ShelfFile::new()?)),
        };
        let file = file.get_mut().unwrap_or_else(PoisonError::into_inner);
        file.write_at(self.bytes_in_file, &self.latest)?;
        self.bytes_in_file += self.latest.len() as u64;
        self.latest.clear();
        Ok(())
    }

    pub fn get<T: DeserializeOwned>(&self, slot: Slot) -> Result<T> {
        Ok(serde_json::from_str(&self.text(slot)?)?)
    }

    /// The text as it was put, or the JSON of a value.
    pub fn text(&self, slot: Slot) -> Result<String> {
        let bytes = match &self.file {
            Some(file) if slot.start < self.bytes_in_file => {
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                file.read(slot).map_err(failed)?
            }
            _ => {
                let start = (slot.start - self.bytes_in_file) as usize;
                self.latest[start..start + slot.length].to_vec()
            }
        };
        String::from_utf8(bytes).map_err(|_| failed(io::ErrorKind::InvalidData.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(number: usize) -> String {
        format!("{number}é").repeat(number * 37 % 3000)
    }

    #[test]
    fn texts_come_back_in_any_order_while_more_are_put() {
        let mut shelf = Shelf::default();
        let mut slots = Vec::new();
        for number in 0..2000 {
            slots.push(shelf.put_text(&text(number)).unwrap());
            let earlier = number * 7919 % slots.len() / 2;
            assert_eq!(shelf.text(slots[earlier]).unwrap(), text(earlier));
        }
        assert!(shelf.bytes_in_file > 2 * BYTES_IN_MEMORY as u64);
        assert!(shelf.latest.len() <= BYTES_IN_MEMORY);
        for number in (0..2000).chain((0..2000).rev()) {
            assert_eq!(shelf.text(slots[number]).unwrap(), text(number));
        }
    }

    #[test]
    fn a_small_shelf_makes_no_file() {
        let mut shelf = Shelf::default();
        let slot = shelf.put(&("a", [1, 2])).unwrap();
        let value: (String, Vec<u8>) = shelf.get(slot).unwrap();
        assert_eq!(value, ("a".to_owned(), vec![1, 2]));
        assert!(shelf.file.is_none());
    }
}
