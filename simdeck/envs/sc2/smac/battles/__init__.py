"""Who fights where: SMAC's maps as data, a user's own battles, and SMACv2's random ones."""
