"""Pictures and sections that two lessons show."""
