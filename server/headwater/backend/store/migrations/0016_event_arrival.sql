-- The default is set apart, so that the events which are already stored do not seem to have just arrived.
ALTER TABLE event ADD arrived_at timestamptz;
ALTER TABLE event ALTER arrived_at SET DEFAULT now();
CREATE INDEX event_arrival ON event (arrived_at) WHERE arrived_at IS NOT NULL;
