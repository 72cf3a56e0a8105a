"""What turns an estimate into a finding: sensitivity, chart review, subgroups, the hand-off."""
