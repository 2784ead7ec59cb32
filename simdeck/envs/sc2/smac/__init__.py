"""SMAC, the StarCraft Multi-Agent Challenge: battles in which each unit is an agent."""
