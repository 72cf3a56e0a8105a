"""From an OMOP, MEDS or MIMIC-IV extract to one row a person."""
