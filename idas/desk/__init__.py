"""What outlasts a call or stands behind it: the call log and the operators."""
