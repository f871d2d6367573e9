//! A bundle's items. They lie on a shelf, since parsed JSON takes many times the memory of its text.

use probative_core::Result;
use probative_shelf::{Shelf, Slot};
use serde::ser::{Error as _, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::Value;

#[derive(Debug, Default)]
pub struct Items {
    shelf: Shelf,
    slots: Vec<Slot>,
}

impl Items {
    pub fn push(&mut self, item: &impl Serialize) -> Result<()> {
        self.slots.push(self.shelf.put(item)?);
        Ok(())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Result<Value>> {
        self.slots.iter().map(|slot| self.shelf.get(*slot))
    }
}

impl Serialize for Items {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(Some(self.slots.len()))?;
        for item in self.iter() {
            list.serialize_element(&item.map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}
