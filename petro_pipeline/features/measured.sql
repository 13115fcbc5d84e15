-- Each source of use adds its days here, and station_days.sql combines them.
CREATE TEMP TABLE measured (
    source VARCHAR, station_id VARCHAR, day DATE, partial BOOLEAN,
    sessions DOUBLE, energy_kwh DOUBLE, charging_hours DOUBLE, peak_load_kw DOUBLE, avg_charging_min DOUBLE,
    charging_fee DOUBLE, service_fee DOUBLE, avg_wait_min DOUBLE, avg_distance_km DOUBLE
);

-- Sums are exact, so that neither row order nor the number of threads changes a last digit.
CREATE TEMP MACRO exact_sum(value) AS sum(round(value * 1e9)::HUGEINT)::DOUBLE / 1e9;
CREATE TEMP MACRO exact_mean(value) AS exact_sum(value) / nullif(count(value), 0);
CREATE TEMP MACRO weighted(price, energy) AS
    exact_sum(price * energy) / nullif(exact_sum(if(price IS NULL, NULL, energy)), 0);
