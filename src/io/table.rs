//! CSV that pandas, R and spreadsheets read without options.

use std::io::Write;

use anyhow::Result;

/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Text(&'a str),
    /// Written with up to six decimals.
    Number(f64),
    Flag(bool),
    Unknown,
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl From<f64> for Cell<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<bool> for Cell<'_> {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Unknown, Into::into)
    }
}

pub struct Table<W: Write> {
    csv: csv::Writer<W>,
    /// Reused for every cell.
    field: Vec<u8>,
}

impl<W: Write> Table<W> {
    pub fn new<'a>(out: W, columns: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let mut table = Self { csv: csv::Writer::from_writer(out), field: Vec::new() };
        table.row(columns.into_iter().map(Cell::Text))?;
        Ok(table)
    }

    pub fn row<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) -> Result<()> {
        for cell in cells {
            self.field.clear();
            match cell {
                Cell::Text(text) if text.starts_with(FORMULA_STARTS) => {
                    write!(self.field, "'{text}")?
                }
                Cell::Text(text) => self.field.extend(text.as_bytes()),
                // Adding zero turns -0 into 0.
                Cell::Number(number) if number.is_finite() => {
                    write!(self.field, "{}", (number * 1e6).round() / 1e6 + 0.0)?
                }
                // R takes the lower-case words for text.
                Cell::Flag(flag) => {
                    self.field.extend(if flag { "TRUE" } else { "FALSE" }.as_bytes())
                }
                Cell::Number(_) | Cell::Unknown => {}
            }
            self.csv.write_field(&self.field)?;
        }
        Ok(self.csv.write_record(None::<&[u8]>)?)
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.csv.flush()?)
    }
}

impl Table<Vec<u8>> {
    pub fn into_bytes(self) -> Result<Vec<u8>> {
        Ok(self.csv.into_inner()?)
    }
}
