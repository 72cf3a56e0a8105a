"""Each figure as small panels, which the report lays out and `figures` joins into one."""
