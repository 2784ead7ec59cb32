"""Maps as tables of lanes, roads and markings."""
