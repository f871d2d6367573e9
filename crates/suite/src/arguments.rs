//! The arguments that a mock tool takes, and whether a call has them.

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use probative_core::{Error, Result};
use serde_json::{Map, Value, json};

use crate::case::MockTool;

/// The name under which a tool's schema is compiled. Nothing is fetched from it.
const LOCATION: &str = "urn:probative:arguments";

fn compile(schema: &Value) -> Result<(Schemas, SchemaIndex), String> {
    let mut compiler = Compiler::new();
    // The default loader reads files, which a suite must not make us do.
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    let mut schemas = Schemas::new();
    let in_words = |error: boon::CompileError| format!("{error:#}");
    compiler
        .add_resource(LOCATION, schema.clone())
        .map_err(in_words)?;
    let index = compiler.compile(LOCATION, &mut schemas).map_err(in_words)?;
    Ok((schemas, index))
}

impl MockTool {
    /// The JSON Schema that a target is shown.
    pub fn argument_schema(&self) -> Value {
        if let Some(schema) = &self.schema {
            return schema.clone();
        }
        let properties: Map<_, _> = self
            .parameters
            .iter()
            .map(|name| (name.clone(), json!({"type": "string"})))
            .collect();
        json!({"type": "object", "properties": properties, "required": self.parameters})
    }

    /// The error is what the target is told. A tool without a `schema` takes any arguments.
    pub fn check_arguments(&self, arguments: &Value) -> Result<(), String> {
        let Some(schema) = &self.schema else {
            return Ok(());
        };
        let (schemas, index) = compile(schema)?;
        schemas.validate(arguments, index).map_err(|error| {
            let faults: Vec<String> = error.causes.iter().map(ToString::to_string).collect();
            format!("The arguments are not valid: {}", faults.join("; "))
        })
    }

    pub(crate) fn validate_schema(&self) -> Result<()> {
        let Some(schema) = &self.schema else {
            return Ok(());
        };
        let name = &self.name;
        if !self.parameters.is_empty() {
            return Err(Error::input(format!(
                "the tool {name} has both parameters and a schema; keep one"
            )));
        }
        if schema["type"] != "object" {
            return Err(Error::input(format!(
                "the schema of the tool {name} describes its arguments together, so give it type: object"
            )));
        }
        match compile(schema) {
            Ok(_) => Ok(()),
            Err(fault) => Err(Error::input(format!(
                "the schema of the tool {name} must be a JSON Schema that refers to nothing outside itself: {fault}"
            ))),
        }
    }
}
