# The alerts are shown on Alertmanager's page only. Give the receiver a mail or chat address to send them on.
route:
  receiver: people
  group_by: [site]
receivers:
  - name: people
