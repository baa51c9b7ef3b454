"""Making repros: from written cases, and from valid calls and rules."""
