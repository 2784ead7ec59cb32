"""The arrays that workers write their results into."""
